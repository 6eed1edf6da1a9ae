//! Joins modules by the names of their globals, and takes from libraries what they leave undefined.

mod import;

use lanec_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::import::Importer;

/// The files of one compilation, as text or bitcode.
///
/// Offsets count through all of them in order, modules first, so that one number still says where a fault lies.
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'a> {
    /// All of each is compiled. The first gives the target.
    pub modules: &'a [&'a [u8]],
    /// Only what is needed is read of these, and it becomes internal. Of two that define a name, the first counts.
    pub libraries: &'a [&'a [u8]],
}

impl<'a> Inputs<'a> {
    /// Each file with the offset at which it starts. One past its end still belongs to it.
    fn files(self) -> impl Iterator<Item = (&'a [u8], usize)> {
        let starts = |next: &mut usize, &file: &&'a [u8]| Some((file, std::mem::replace(next, *next + file.len() + 1)));
        self.modules.iter().chain(self.libraries).scan(0, starts)
    }

    /// Which file an offset lies in, and where.
    pub fn locate(self, offset: u32) -> (usize, u32) {
        let found = self.files().map(|(_, start)| start).enumerate().take_while(|&(_, start)| start <= offset as usize);
        found.last().map_or((0, offset), |(file, start)| (file, offset - start as u32))
    }

    /// Reads, verifies and links.
    pub fn read(self, layout: DataLayout) -> Result<Module<'a>> {
        let files: Vec<(&[u8], usize)> = self.files().collect();
        let (modules, libraries) = files.split_at(self.modules.len());
        let [(first, _), others @ ..] = modules else { bail!("there is no input") };
        let module = crate::read(first, layout)?;
        if files.len() == 1 {
            return Ok(module);
        }
        ensure!(files.iter().all(|(file, start)| start + file.len() < 1 << 31), "the inputs are larger than 2 GiB");
        let mut linker = Linker::new(module);
        for &(file, start) in others {
            let module = read_at(file, start as u32, layout, None)?;
            let all = module.globals.keys().collect();
            Importer::new(&mut linker, module, start as u32, &mut FxHashMap::default(), false).import(all)?;
        }
        linker.search(libraries, layout)?;
        Ok(linker.module)
    }
}

/// Reads a file whose offsets count from `start`.
fn read_at<'a>(file: &'a [u8], start: u32, layout: DataLayout, roots: Option<&[&str]>) -> Result<Module<'a>> {
    let is_for_amd = layout.vendor() == Vendor::Amd;
    let is_foreign = |triple: &Name| triple.starts_with(if is_for_amd { "nvptx" } else { "amd" });
    if let Some(triple) = crate::triple(file).filter(is_foreign) {
        return Err(Error::new(format!("this file is for `{triple}`, another vendor's GPUs")).at(start));
    }
    crate::read_some(file, layout, roots).map_err(|error| error.moved(|offset| start + offset.unwrap_or(0)))
}

struct Linker<'a> {
    module: Module<'a>,
    /// Every global, by its name.
    names: FxHashMap<Name<'a>, GlobalId>,
    /// The internal globals that came from libraries, which other libraries may still refer to.
    shared: FxHashSet<GlobalId>,
}

impl<'a> Linker<'a> {
    fn new(module: Module<'a>) -> Self {
        let names = module.globals.iter().map(|(id, global)| (global.name.clone(), id)).collect();
        Self { module, names, shared: FxHashSet::default() }
    }

    /// Asks the libraries for each undefined name, until what they bring needs nothing more.
    fn search(&mut self, libraries: &[(&'a [u8], usize)], layout: DataLayout) -> Result<()> {
        // For each library: how many globals it has been asked about, and what its own became.
        let mut progress = vec![(0, FxHashMap::default()); libraries.len()];
        while let Some(index) = progress.iter().position(|&(asked, _)| asked < self.module.globals.len()) {
            let ((file, start), (asked, imported)) = (libraries[index], &mut progress[index]);
            let unasked = self.module.globals.values().skip(std::mem::replace(asked, self.module.globals.len()));
            let is_wanted = |global: &&Global| strength(global) <= Strength::Borrowed && !is_built_in(&global.name);
            let wanted: Vec<&str> = unasked.filter(is_wanted).map(|global| &*global.name).collect();
            if wanted.is_empty() {
                continue;
            }
            let library = read_at(file, start as u32, layout, Some(&wanted))?;
            let wanted: FxHashSet<&str> = wanted.into_iter().collect();
            let offers = |(_, global): &(GlobalId, &Global)| {
                wanted.contains(&*global.name) && !global.is_declaration() && global.linkage != Linkage::Internal
            };
            let roots = library.globals.iter().filter(offers).map(|(id, _)| id).collect();
            Importer::new(self, library, start as u32, imported, true).import(roots)?;
            // What it declares itself, it does not define.
            *asked = self.module.globals.len();
        }
        Ok(())
    }

    /// Gives a global a name that no other has.
    fn rename(&mut self, id: GlobalId) {
        let stem = &self.module.globals[id].name;
        let mut name = format!("{stem}.{}", id.index());
        while self.names.contains_key(&*name) {
            name.push('_');
        }
        self.module.globals[id].name = name.clone().into();
        self.names.insert(name.into(), id);
    }
}

/// The compiler answers these itself.
fn is_built_in(name: &str) -> bool {
    name.starts_with("__nvvm_reflect")
}

/// Of two globals with one name, the stronger stays, or else the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    /// `available_externally`.
    Borrowed,
    Discardable,
    Weak,
    /// Among these, the largest stays.
    Common,
    Strong,
}

fn strength(global: &Global) -> Strength {
    match global.linkage {
        _ if global.is_declaration() => Strength::Declared,
        Linkage::AvailableExternally => Strength::Borrowed,
        Linkage::LinkOnce { .. } => Strength::Discardable,
        Linkage::Weak { .. } | Linkage::ExternWeak => Strength::Weak,
        Linkage::Common => Strength::Common,
        Linkage::External | Linkage::Internal | Linkage::Appending => Strength::Strong,
    }
}
