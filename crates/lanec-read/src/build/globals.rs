//! What is done to a module's globals once all are declared, and the reading of bodies on demand.

use lanec_ir::*;
use rustc_hash::FxHashSet;

use super::Builder;

/// A reader that has declared every global, and can read any body.
pub trait Bodies<'a> {
    fn module_so_far(&mut self) -> &mut Module<'a>;

    /// The body of a function, the first time that it is asked for.
    fn read_body(&mut self, id: GlobalId) -> Result<Option<Body>>;

    /// Reads every body, or only those that `roots` lead to.
    fn read_bodies(&mut self, roots: Option<&[&str]>) -> Result<()> {
        let (globals, named) =
            (&self.module_so_far().globals, roots.map(|roots| roots.iter().collect::<FxHashSet<_>>()));
        let is_root = |&id: &GlobalId| named.as_ref().is_none_or(|named| named.contains(&&*globals[id].name));
        let (mut wanted, mut is_seen): (Vec<GlobalId>, _) =
            (globals.keys().rev().filter(is_root).collect(), vec![false; globals.len()]);
        while let Some(id) = wanted.pop() {
            if std::mem::replace(&mut is_seen[id.index()], true) {
                continue;
            }
            let (body, module) = (self.read_body(id)?, self.module_so_far());
            module.function_mut(id).into_iter().zip(body).for_each(|(function, body)| function.body = Some(body));
            if roots.is_some() {
                module.globals[id].for_each_reference(|target| wanted.push(target));
            }
        }
        Ok(())
    }
}

impl Builder<'_> {
    pub fn define_alias(&mut self, id: GlobalId, value: Value) -> Result<()> {
        let address = self.symbolic(value)?;
        let Some((target, space)) = address.base else { bail!("an alias must name a global") };
        let global = &mut self.module.globals[id];
        (global.definition, global.space) = (Definition::Alias { target, addend: address.addend }, space);
        Ok(())
    }

    /// Renames `@0` if there is a `@"0"`, and likewise a name that is another's once its escapes are resolved.
    pub fn make_names_unique(&mut self) {
        let globals = self.module.globals.values_mut();
        let (plain, derived): (Vec<_>, Vec<_>) = globals.partition(|global| matches!(global.name, Name::Borrowed(_)));
        if derived.is_empty() {
            return;
        }
        let mut taken: FxHashSet<Name> = plain.iter().map(|global| global.name.clone()).collect();
        for global in derived {
            while !taken.insert(global.name.clone()) {
                global.name.to_mut().push('_');
            }
        }
    }
}

/// Makes each alias name its final target.
pub fn flatten_aliases(globals: &mut PrimaryMap<GlobalId, Global>) -> Result<()> {
    for id in globals.keys() {
        let mut steps = 0..globals.len();
        while let Definition::Alias { target, addend } = globals[id].definition
            && let Definition::Alias { target, addend: more } = globals[target].definition
        {
            steps.next().ok_or_else(|| Error::new("this alias leads back to itself").at(globals[id].offset))?;
            globals[id].definition = Definition::Alias { target, addend: addend.wrapping_add(more) };
        }
    }
    Ok(())
}
