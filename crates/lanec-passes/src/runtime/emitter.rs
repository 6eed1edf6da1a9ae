//! Brings helpers into a module: as functions of its own, or copied to where they are called if they are
//! `alwaysinline`, which only a helper of one block may be.

use std::rc::Rc;

use lanec_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::choose;
use super::library::{Content, Library, Topic, series};
use crate::Target;

pub type Values = SmallVec<[Value; 4]>;

/// What has been read, and what has been added to the module.
pub struct Linker<'t> {
    target: &'t dyn Target,
    libraries: FxHashMap<(Topic, Type, &'static str), Rc<Library>>,
    added: FxHashMap<String, GlobalId>,
    /// The names of the module's own globals, once a helper needs one.
    taken: Option<FxHashSet<String>>,
    /// Functions that have been added without their bodies.
    undefined: Vec<(GlobalId, Rc<Library>, GlobalId)>,
}

impl<'t> Linker<'t> {
    pub fn new(target: &'t dyn Target) -> Self {
        Self {
            target,
            libraries: FxHashMap::default(),
            added: FxHashMap::default(),
            taken: None,
            undefined: Vec::new(),
        }
    }

    pub fn define_helpers(&mut self, module: &mut Module) -> Result<()> {
        while let Some((id, library, item)) = self.undefined.pop() {
            let Content::Function { body: source, .. } = &library.items[item].content else { continue };
            let mut body = Body::with_capacity(4 * source.value_count());
            Emitter::new(module, self, &mut body).define(&library, source)?;
            if let Some(function) = module.function_mut(id) {
                function.body = Some(body);
            }
        }
        Ok(())
    }

    /// The module's copy of a function or a table.
    fn add(&mut self, module: &mut Module, library: &Rc<Library>, id: GlobalId) -> Result<GlobalId> {
        let item = &library.items[id];
        if let Some(&added) = self.added.get(&item.name) {
            return Ok(added);
        }
        let definition = match &item.content {
            Content::Function { signature, flags, .. } => {
                let mut signature = signature.clone();
                for param in signature.params.iter_mut().chain([&mut signature.result]) {
                    param.ty = import_type(&mut module.types, library, param.ty)?;
                }
                self.undefined.push((module.globals.next_key(), library.clone(), id));
                let mut flags = *flags | FunctionFlags::NO_RECURSE;
                flags.set(FunctionFlags::ALWAYS_INLINE, self.target.inlines_helpers());
                Definition::Function(Box::new(Function { signature, flags, ..Function::default() }))
            }
            Content::Table(table) => Definition::Variable(Variable {
                ty: import_type(&mut module.types, library, table.ty)?,
                ..table.clone()
            }),
            Content::Unused => bail!("internal error: the helper `{}` was not read", item.name),
        };
        let taken = self.taken.get_or_insert_with(|| module.globals.values().map(|old| old.name.to_string()).collect());
        let mut name = item.name.clone();
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        let added = module.globals.push(Global {
            name: name.into(),
            linkage: Linkage::Internal,
            visibility: Visibility::Default,
            space: item.space,
            section: None,
            used: false,
            offset: 0,
            definition,
        });
        self.added.insert(item.name.clone(), added);
        Ok(added)
    }
}

/// Helpers' structs and arrays hold only scalars.
fn import_type(types: &mut Types, library: &Library, ty: Type) -> Result<Type> {
    library.types.aggregate(ty).map_or(Ok(ty), |shape| types.intern(shape.clone()))
}

/// Appends to one body.
pub struct Emitter<'e, 'a, 't> {
    pub target: &'t dyn Target,
    /// See [`Target::stand_in`].
    pub bfloat_stand_in: Type,
    pub module: &'e mut Module<'a>,
    linker: &'e mut Linker<'t>,
    pub body: &'e mut Body,
    block: Block,
    pub origin: Origin,
    /// The calls in this block, so that a quotient and a remainder share one.
    calls: FxHashMap<Values, Value>,
}

impl<'e, 'a, 't> Emitter<'e, 'a, 't> {
    pub fn new(module: &'e mut Module<'a>, linker: &'e mut Linker<'t>, body: &'e mut Body) -> Self {
        Self {
            target: linker.target,
            bfloat_stand_in: Type::F32,
            module,
            linker,
            body,
            block: Block::ENTRY,
            origin: Origin::default(),
            calls: FxHashMap::default(),
        }
    }

    pub fn enter(&mut self, block: Block) {
        self.block = block;
        self.calls = FxHashMap::default();
    }

    /// Any instruction, or what stands in for it.
    pub fn emit(&mut self, inst: Inst, args: &[Value]) -> Result<Value> {
        if choose::needs_helper(self.target, &self.module.types, self.body, inst, || args) {
            choose::replace(self, inst, args)
        } else {
            Ok(self.push(inst, args))
        }
    }

    /// An instruction that needs no helper.
    pub fn push(&mut self, inst: Inst, args: &[Value]) -> Value {
        self.body.append(self.block, inst, args, self.origin)
    }

    pub fn i32(&mut self, value: u32) -> Value {
        self.body.constant(Type::I32, value.into())
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.body.constant(Type::I1, value.into())
    }

    /// An integer, truncated or extended (by `extend`) to this type.
    pub fn resize(&mut self, value: Value, ty: Type, extend: Op) -> Value {
        match self.body.ty(value).element_bits().cmp(&ty.element_bits()) {
            std::cmp::Ordering::Equal => value,
            order => self.push(Inst::new(if order.is_lt() { extend } else { Op::Trunc }, ty), &[value]),
        }
    }

    pub fn member(&mut self, whole: Value, index: u32) -> Value {
        let ty = self.module.types.member(self.body.ty(whole), index.into()).map_or(Type::VOID, |(ty, _)| ty);
        self.push(Inst::new(Op::ExtractValue, ty).with_imm(index), &[whole])
    }

    /// The result of a helper, made for this type.
    pub fn helper(&mut self, topic: Topic, ty: Type, name: &'static str, args: &[Value]) -> Result<Value> {
        let library = match self.linker.libraries.get(&(topic, ty, name)) {
            Some(library) => library.clone(),
            None => {
                let library = Rc::new(Library::read(self.module.types.layout(), topic, ty, name)?);
                self.linker.libraries.entry((topic, ty, name)).or_insert(library).clone()
            }
        };
        self.call(&library, library.root, args)
    }

    fn call(&mut self, library: &Rc<Library>, callee: GlobalId, args: &[Value]) -> Result<Value> {
        if let Content::Function { flags, body: source, .. } = &library.items[callee].content
            && flags.contains(FunctionFlags::ALWAYS_INLINE)
        {
            let mut copy = Transcript { library, source, args, values: vec![Value::NONE; source.value_count()] };
            let end = source.terminator(Block::ENTRY);
            source.placed().filter(|&value| value != end).try_for_each(|value| copy.instruction(self, value))?;
            return copy.operand(self, source.arg(end, 0));
        }
        let id = self.linker.add(self.module, library, callee)?;
        let address = self.body.global(Type::pointer(AddressSpace::GENERIC), id);
        let operands: Values = std::iter::once(address).chain(args.iter().copied()).collect();
        if let Some(&earlier) = self.calls.get(&operands) {
            return Ok(earlier);
        }
        let signature = self.module.function(id).map(|function| function.signature.clone()).unwrap_or_default();
        let call = Inst::new(Op::Call, signature.result.ty).with_imm(self.module.signatures.push(signature).as_u32());
        let call = self.push(call, &operands);
        self.calls.insert(operands, call);
        Ok(call)
    }

    /// Fills the empty body from a helper's, in which only phis look ahead.
    fn define(&mut self, library: &Rc<Library>, source: &Body) -> Result<()> {
        let mut copy = Transcript { library, source, args: &[], values: vec![Value::NONE; source.value_count()] };
        for block in source.blocks() {
            let same = self.body.add_block();
            self.enter(same);
            self.body[block].successors = source[block].successors.clone();
            source[block].insts.iter().try_for_each(|&value| copy.instruction(self, value))?;
        }
        for &phi in source.blocks().flat_map(|block| source.phis(block)) {
            let incoming = copy.operands(self, source.args(phi))?;
            self.body.set_incoming(copy.values[phi.index()], source.incoming_blocks(phi), &incoming);
        }
        Ok(())
    }

    /// One of the intrinsics that only helpers have.
    fn shorthand(&mut self, name: &str, ty: Type, args: &[Value]) -> Value {
        let Some(name) = name.strip_prefix("series.") else {
            return if name == "build" {
                self.push(Inst::new(Op::Build, ty), args)
            } else {
                self.resize(args[0], ty, Op::ZExt)
            };
        };
        let terms: Values =
            series(name, ty).iter().map(|&term| self.body.constant(ty, fold::float_bits(ty, term))).collect();
        terms[1..].iter().fold(terms[0], |sum, &term| self.push(Inst::new(Op::Fma, ty), &[sum, args[0], term]))
    }
}

/// A helper's body on its way into another.
struct Transcript<'t> {
    library: &'t Rc<Library>,
    source: &'t Body,
    /// What its parameters stand for, if it is inlined.
    args: &'t [Value],
    values: Vec<Value>,
}

impl Transcript<'_> {
    fn instruction(&mut self, to: &mut Emitter, value: Value) -> Result<()> {
        let (inst, args) = (self.source[value], self.source.args(value));
        let inst = inst.with_type(import_type(&mut to.module.types, self.library, inst.ty)?);
        self.values[value.index()] = match inst.op {
            Op::Phi => to.push(inst, &[]),
            Op::Call if let Some(callee) = self.source.as_global(args[0]) => {
                let args = self.operands(to, &args[1..])?;
                to.call(self.library, callee, &args)?
            }
            op => {
                let args = self.operands(to, args)?;
                match op {
                    Op::Intrinsic => to.shorthand(&self.library.intrinsics[inst.imm as usize], inst.ty, &args),
                    _ => to.emit(inst, &args)?,
                }
            }
        };
        Ok(())
    }

    fn operands(&self, to: &mut Emitter, values: &[Value]) -> Result<Values> {
        values.iter().map(|&value| self.operand(to, value)).collect()
    }

    fn operand(&self, to: &mut Emitter, value: Value) -> Result<Value> {
        let inst = self.source[value];
        if !inst.op.is_leaf() {
            return Ok(self.values[value.index()]);
        }
        let ty = import_type(&mut to.module.types, self.library, inst.ty)?;
        Ok(match inst.op {
            Op::Param if let Some(&arg) = self.args.get(inst.imm as usize) => arg,
            Op::Global => {
                let id = to.linker.add(to.module, self.library, GlobalId::from_u32(inst.imm))?;
                to.body.global(ty, id)
            }
            Op::ConstParts => {
                let parts = self.operands(to, self.source.args(value))?;
                to.body.constant_parts(ty, &parts)
            }
            op => to.body.leaf(op, ty, self.source.payload(value)),
        })
    }
}
