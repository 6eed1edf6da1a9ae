//! Applies metadata to the module, its functions and their instructions, and builds the line table.

use lanec_ir::*;
use smallvec::SmallVec;

use super::Builder;
use super::annotations::{Metadata, align_param, annotate, note_items, note_name, range_bits, unroll_hint};

pub type Tuple<'a, N> = SmallVec<[Metadata<'a, N>; 4]>;

/// A reader that can look into metadata nodes.
pub trait Nodes<'a> {
    type Node: Copy;

    fn builder(&mut self) -> &mut Builder<'a>;

    /// The operands of `!{...}`; none for any other node.
    fn tuple(&mut self, node: Self::Node) -> Result<Tuple<'a, Self::Node>>;

    /// The integers among a tuple's operands.
    fn integers(&mut self, node: Self::Node) -> Result<SmallVec<[i64; 4]>> {
        Ok(self.tuple(node)?.iter().filter_map(Metadata::as_int).collect())
    }

    /// The tuples among a tuple's operands.
    fn subtuples(&mut self, node: Self::Node) -> Result<Vec<Tuple<'a, Self::Node>>> {
        let nodes = self.tuple(node)?.into_iter();
        nodes.filter_map(|item| if let Metadata::Node(node) = item { Some(self.tuple(node)) } else { None }).collect()
    }

    /// Applies named metadata, whose tuples are read only if it means something.
    fn apply_named(
        &mut self,
        name: &[u8],
        tuples: impl FnOnce(&mut Self) -> Result<Vec<Tuple<'a, Self::Node>>>,
    ) -> Result<()> {
        if let Some(name) = note_name(name) {
            let items = note_items(tuples(self)?.into_iter().flatten());
            self.builder().module.notes.0.push((name, items));
            return Ok(());
        }
        if !matches!(name, b"nvvm.annotations" | b"llvm.module.flags") {
            return Ok(());
        }
        for tuple in tuples(self)? {
            match &tuple[..] {
                [Metadata::Int(_), Metadata::Text(key), Metadata::Int(value)] => {
                    self.builder().module.flags.push((key.clone(), *value));
                }
                [Metadata::Global(id), pairs @ ..] => {
                    for pair in pairs.as_chunks().0 {
                        let (key, values) = match pair {
                            [Metadata::Text(key), Metadata::Node(list)] => (key, self.integers(*list)?),
                            [Metadata::Text(key), value] => (key, value.as_int().into_iter().collect()),
                            _ => bail!("an annotation needs a string as its key"),
                        };
                        annotate(&mut self.builder().module.globals[*id], key, &values);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Applies any attachment of a function but `!dbg`.
    fn attach_to_function(&mut self, function: &mut Function<'a>, name: &[u8], node: Self::Node) -> Result<()> {
        if name == b"reqd_work_group_size" {
            let sizes: Vec<String> = self.integers(node)?.iter().map(i64::to_string).collect();
            function.attributes.push(("reqd_work_group_size".into(), sizes.join(",").into()));
        } else if let Some(name) = note_name(name) {
            function.notes.0.push((name, note_items(self.tuple(node)?)));
        }
        Ok(())
    }

    /// Applies the location and the other attachments of an instruction, whose parts start at `first` in the present
    /// block. Yields its value, which a range may have wrapped.
    #[inline]
    fn attach_all(
        &mut self,
        first: usize,
        mut value: Value,
        location: u32,
        others: &[(&[u8], Self::Node)],
    ) -> Result<Value> {
        let (mut range, mut is_defined, block) = (None, false, self.builder().block);
        let last = self.builder().body[block].insts[first..].last().copied();
        for &(name, node) in others {
            match name {
                b"range" => range = Some(node),
                b"noundef" => is_defined = true,
                _ => last.map_or(Ok(()), |last| self.attach(last, name, node))?,
            }
        }
        if let Some(range) = range.filter(|_| value != Value::NONE)
            && (is_defined || self.builder().body.op(value) == Op::Intrinsic)
            && let Some(bits) = range_bits(self.builder().ty(value), &self.integers(range)?)
        {
            value = self.builder().bounded(value, bits);
        }
        let body = &mut self.builder().body;
        for position in first..body[block].insts.len() {
            body.origin_mut(body[block].insts[position]).location = location;
        }
        Ok(value)
    }

    fn attach(&mut self, value: Value, name: &[u8], node: Self::Node) -> Result<()> {
        let inst = self.builder().body[value];
        let access = inst.access();
        self.builder().body[value] = match name {
            b"llvm.loop" => {
                let hint = self.subtuples(node)?.iter().find_map(|property| unroll_hint(property));
                let builder = self.builder();
                builder.body[builder.block].unroll = hint.unwrap_or(0);
                inst
            }
            b"fpmath" if inst.ty.is_float() && matches!(self.tuple(node)?[..], [Metadata::Float(2.5..)]) => {
                inst.with_flags(inst.flags | Flags::LOW_ACCURACY)
            }
            b"callalign" if inst.op == Op::Call => {
                let mut signature = self.builder().module.signatures[SignatureId::from_u32(inst.imm)].clone();
                self.integers(node)?.into_iter().for_each(|entry| align_param(&mut signature, entry));
                inst.with_imm(self.builder().signature_id(signature).as_u32())
            }
            _ if !inst.op.has_access() => inst,
            b"nontemporal" => inst.with_access(access.with_nontemporal(true)),
            b"invariant.load" => inst.with_access(access.with_invariant(true)),
            b"amdgpu.no.fine.grained.memory" => inst.with_access(access.with_coarse_grained(true)),
            b"amdgpu.no.remote.memory" => inst.with_access(access.with_not_remote(true)),
            b"amdgpu.ignore.denormal.mode" => inst.with_access(access.with_any_denormal_mode(true)),
            b"noalias.addrspace" => {
                let private = AddressSpace::PRIVATE.0.into();
                let excluded =
                    self.integers(node)?.as_chunks().0.iter().any(|&[low, high]| (low..high).contains(&private));
                inst.with_access(access.with_not_private(excluded))
            }
            _ => inst,
        };
        Ok(())
    }
}

impl<'a> Builder<'a> {
    /// A constant as an operand of a node.
    pub fn as_metadata<N>(&self, value: Value) -> Metadata<'a, N> {
        let (body, ty) = (&self.body, self.ty(value));
        match body.as_constant(value) {
            Some(bits) if ty.is_float() => Metadata::Float(fold::float_value(ty, bits)),
            _ => (body.as_signed(value).map(Metadata::Int))
                .or(body.as_global(value).map(Metadata::Global))
                .unwrap_or(Metadata::Other),
        }
    }

    /// Adds a place to the line table.
    pub fn add_location(&mut self, place: SourceLocation) -> u32 {
        let locations = &mut self.module.debug.locations;
        if locations.is_empty() {
            locations.push(SourceLocation::default());
        }
        locations.push(place);
        locations.len() as u32 - 1
    }

    pub fn file_number(&mut self, file: SourceFile<'a>) -> u32 {
        let files = &mut self.module.debug.files;
        *self.files.entry(file).or_insert_with_key(|file| {
            files.push(file.clone());
            files.len() as u32 - 1
        })
    }
}
