//! Where variables lie in a work-group's LDS.
//!
//! Those that functions name come first, at the same places for all kernels. A kernel's own follow, and then what the
//! host adds at the launch, where every variable without a size starts.

use lanec_amd_isa::Cpu;
use lanec_ir::*;
use rustc_hash::FxHashMap;

use super::Survey;

pub(super) type Places = FxHashMap<GlobalId, u64>;

pub(crate) struct Lds<'a> {
    common: &'a Places,
    own: Places,
    /// The size of the fixed part. It is 0 but in a kernel.
    pub bytes: u32,
    pub has_dynamic_part: bool,
}

pub(super) fn is_in_lds(module: &Module, id: GlobalId) -> bool {
    module.globals[id].space == AddressSpace::SHARED && module.variable(id).is_some()
}

fn size_and_align(module: &Module, id: GlobalId) -> (u64, Align) {
    module.variable(id).map_or((0, Align::ONE), |variable| (module.types.size(variable.ty), variable.align))
}

pub(super) fn is_dynamic(module: &Module, id: GlobalId) -> bool {
    size_and_align(module, id).0 == 0
}

/// Places the variables that have a size from `start` on, and gives their end. The most aligned go first, which leaves
/// the least padding.
pub(super) fn place(module: &Module, mut variables: Vec<GlobalId>, mut start: u64) -> (Places, u64) {
    variables.retain(|&id| !is_dynamic(module, id));
    variables.sort_by_key(|&id| std::cmp::Reverse(size_and_align(module, id).1));
    let next = |id| {
        let (size, align) = size_and_align(module, id);
        let place = align.round_up(start);
        start = place + size;
        (id, place)
    };
    (variables.into_iter().map(next).collect(), start)
}

impl<'a> Lds<'a> {
    pub fn new(module: &Module, id: GlobalId, cpu: &Cpu, survey: &'a Survey) -> Result<Self> {
        let common = &survey.common_lds;
        for &variable in &survey[id].lds {
            let global = &module.globals[variable];
            if module
                .variable(variable)
                .and_then(|variable| variable.initializer.as_ref())
                .is_some_and(|data| !data.is_undefined)
            {
                return Err(Error::new(format!("`{}` is in LDS, which cannot have an initial value", global.name))
                    .at(global.offset));
            }
        }
        if !module.function(id).is_some_and(Function::is_kernel) {
            return Ok(Self { common, own: Places::default(), bytes: 0, has_dynamic_part: false });
        }
        let reached: Vec<GlobalId> =
            survey.reached_from(id).into_iter().flat_map(|function| &survey[function].lds).copied().collect();
        let common_end = reached.iter().filter_map(|&id| Some(common.get(&id)? + size_and_align(module, id).0)).max();
        let own = survey[id].lds.iter().copied().filter(|id| !common.contains_key(id)).collect();
        let (own, end) = place(module, own, common_end.unwrap_or(0));
        let dynamic_align =
            reached.iter().filter(|&&id| is_dynamic(module, id)).map(|&id| size_and_align(module, id).1).max();
        let bytes = dynamic_align.unwrap_or(Align::ONE).round_up(end);
        ensure!(
            bytes <= cpu.lds_bytes.into(),
            "`{}` needs {bytes} bytes of LDS, but {} has only {}",
            module.globals[id].name,
            cpu.name,
            cpu.lds_bytes
        );
        Ok(Self { common, own, bytes: bytes as u32, has_dynamic_part: dynamic_align.is_some() })
    }

    /// The address of a variable, unless it is in the dynamic part.
    pub fn place_of(&self, id: GlobalId) -> Option<u32> {
        self.own.get(&id).or(self.common.get(&id)).map(|&place| place as u32)
    }
}
