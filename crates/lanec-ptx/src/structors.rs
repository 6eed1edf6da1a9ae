//! Global constructors and destructors, by the convention that OpenMP's and libc's GPU loaders follow.
//!
//! NVIDIA's linker has no sections to gather them in. So each gets a variable whose name ends in its priority; the loader
//! sorts those into an array, stores its bounds in two more variables, and launches a kernel that calls them all.

use lanec_ir::*;

use crate::variables::module_suffix;

const FUNCTION: Type = Type::pointer(AddressSpace::GENERIC);
const CURSOR: Type = Type::pointer(AddressSpace::GLOBAL);

pub(crate) fn lower(module: &mut Module) {
    for (attribute, stage) in [("global_ctors", "init"), ("global_dtors", "fini")] {
        let mut entries = Vec::new();
        for (id, function) in module.functions() {
            let priorities = function.attributes.iter().filter(|(key, _)| key == attribute);
            entries.extend(priorities.map(|(_, priority)| (id, priority.clone())));
        }
        if entries.is_empty() {
            continue;
        }
        let suffix = module_suffix(module);
        for (position, (target, priority)) in entries.into_iter().enumerate() {
            let size = module.types.size(FUNCTION) as u32;
            let address = Relocation { offset: 0, size, target, addend: 0, space: AddressSpace::GENERIC };
            let name = format!("__{stage}_array_object_{position}{suffix}_{priority}");
            add(
                module,
                name,
                Linkage::External,
                AddressSpace::CONSTANT,
                pointer(module.types.align(CURSOR), vec![address]),
            );
        }
        let bounds = ["start", "end"].map(|bound| {
            let name = format!("__{stage}_array_{bound}");
            let variable = pointer(module.types.align(CURSOR), Vec::new());
            add(module, name, Linkage::Weak { odr: false }, AddressSpace::GLOBAL, variable)
        });
        let kernel = Function {
            signature: Signature { convention: Convention::Kernel, ..Signature::default() },
            attributes: vec![("nvvm.maxntid".into(), "1".into())],
            body: Some(call_all(module, bounds, stage == "fini")),
            ..Function::default()
        };
        let (name, kernel) = (format!("nvptx$device${stage}"), Definition::Function(Box::new(kernel)));
        add(module, name, Linkage::Weak { odr: true }, AddressSpace::GENERIC, kernel);
    }
}

fn pointer<'a>(align: Align, relocations: Vec<Relocation>) -> Definition<'a> {
    let initializer = Some(Initializer { relocations, ..Initializer::default() });
    Definition::Variable(Variable { ty: CURSOR, align, initializer, ..Variable::default() })
}

/// Adds a global, unless the module has one of that name: a C library may bring its own.
fn add<'a>(
    module: &mut Module<'a>,
    name: String,
    linkage: Linkage,
    space: AddressSpace,
    definition: Definition<'a>,
) -> GlobalId {
    let own = if linkage == Linkage::External { None } else { module.find(&name) };
    let (name, visibility) = (name.into(), Visibility::Default);
    let global = Global { name, linkage, visibility, space, section: None, used: true, offset: 0, definition };
    own.unwrap_or_else(|| module.globals.push(global))
}

/// A loop that calls each function of the array whose bounds two variables hold.
fn call_all(module: &mut Module, bounds: [GlobalId; 2], backwards: bool) -> Body {
    let mut body = Body::default();
    let [entry, test, round, done] = [(); 4].map(|()| body.add_block());
    let add = |body: &mut Body, block, inst, args: &[Value]| body.append(block, inst, args, Origin::default());
    let load = |ty| Inst::new(Op::Load, ty).with_access(Access::aligned(module.types.align(CURSOR)));
    let end = |body: &mut Body, block, op, args: &[Value], successors: &[Block]| {
        add(body, block, Inst::new(op, Type::VOID), args);
        body[block].successors = successors.into();
    };

    let [first, last] = if backwards { [bounds[1], bounds[0]] } else { bounds }.map(|bound| {
        let address = body.global(Type::pointer(module.globals[bound].space), bound);
        add(&mut body, entry, load(CURSOR), &[address])
    });
    end(&mut body, entry, Op::Jump, &[], &[test]);

    let cursor = add(&mut body, test, Inst::new(Op::Phi, CURSOR), &[]);
    let differ = Inst::new(Op::ICmp, Type::I1).with_imm(IntPredicate::Ne as u32);
    let has_more = add(&mut body, test, differ, &[cursor, last]);
    end(&mut body, test, Op::Branch, &[has_more], &[round, done]);

    let size = module.types.size(FUNCTION);
    let step = body.constant(module.types.index_type(CURSOR), if backwards { size.wrapping_neg() } else { size });
    let next = add(&mut body, round, Inst::new(Op::PtrAdd, CURSOR), &[cursor, step]);
    let callee = add(&mut body, round, load(FUNCTION), &[if backwards { next } else { cursor }]);
    let signature = module.signatures.push(Signature::default());
    add(&mut body, round, Inst::new(Op::Call, Type::VOID).with_imm(signature.as_u32()), &[callee]);
    end(&mut body, round, Op::Jump, &[], &[test]);
    body.set_incoming(cursor, &[entry, round], &[first, next]);

    end(&mut body, done, Op::Return, &[], &[]);
    body
}
