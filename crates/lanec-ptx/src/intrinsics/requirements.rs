//! Which cpus and PTX versions have the instructions that intrinsics stand for, and that inline assembly names.

use crate::target::Requirement;

const fn from(sm: u32, version: u8) -> Requirement {
    Requirement::new(sm, version)
}

const BLACKWELL: Requirement = Requirement::specific("100f 101f 110f 120f", 86);
const TENSOR_MEMORY: Requirement = Requirement::specific("100f 101f 110f", 86);
const SMALL_FLOAT_MATRICES: Requirement = Requirement::specific("120f", 87);

/// An instruction needs what every row says that it matches: one of the first words starts it, and it contains one of
/// the second words, if there are any.
const TABLE: &[(&[&str], &[&str], Requirement)] = &[
    (&["mov"], &["%globaltimer"], from(30, 32)),
    (&["mov"], &["_smem_size"], from(20, 41)),
    (&["mov"], &["%aggr_smem_size"], from(90, 81)),
    (&["mov"], &["cluster"], from(90, 78)),
    (&["fma", "abs", "neg"], &[".f16"], from(53, 42)),
    (&["abs"], &[".f16"], from(53, 65)),
    (&["fma", "abs", "neg", "min", "max"], &[".bf16", ".relu"], from(80, 70)),
    (&["min", "max"], &[".f16", ".NaN"], from(80, 70)),
    (&["min", "max"], &[".xorsign"], from(86, 72)),
    (&["ex2", "tanh"], &[".f16"], from(75, 70)),
    (&["ex2", "tanh"], &[".bf16"], from(90, 78)),
    (&["tanh"], &[], from(75, 70)),
    (&["rsqrt.approx.ftz.f64"], &[], from(20, 40)),
    (&["shf."], &[], from(32, 32)),
    (&["fns"], &[], from(30, 60)),
    (&["dp2a", "dp4a"], &[], from(61, 50)),
    (&["bmsk", "szext"], &[], from(70, 76)),
    (&["cvt"], &[".bf16", ".f16x2", ".tf32", ".relu"], from(80, 70)),
    (&["cvt"], &[".satfinite"], from(80, 81)),
    (&["cvt"], &[".e4m3x2", ".e5m2x2"], from(89, 81)),
    (&["cvt.rn.", "cvt.rz."], &[".tf32"], from(90, 78)),
    (&["cvt.rn.", "cvt.rz."], &[".satfinite.tf32"], from(100, 86)),
    (&["cvt", ".reg"], &[".e2m", ".e3m2", ".ue8m0"], BLACKWELL),
    (&["cvt.rs."], &[], Requirement::specific("100a 103a", 87)),
    // Since sm_70 a warp's threads may run apart, so these must say which of them take part.
    (&["shfl.i", "shfl.u", "shfl.d", "shfl.b"], &[], Requirement::specific("30 32 35 37 50 52 53 60 61 62", 32)),
    (&["vote.a", "vote.u", "vote.b"], &[], Requirement::specific("20 21 30 32 35 37 50 52 53 60 61 62", 32)),
    (&["barrier", "bar.warp", "shfl.sync", "vote.sync"], &[], from(30, 60)),
    (&["activemask"], &[], from(30, 62)),
    (&["match"], &[], from(70, 60)),
    (&["nanosleep"], &[], from(70, 63)),
    (&["redux", "cp.async", "mbarrier"], &[], from(80, 70)),
    (&["redux"], &[".f32"], Requirement::specific("100f", 86)),
    (&["barrier.cluster", "mapa", "getctarank", "griddepcontrol", "fence.sc.cluster"], &[], from(90, 78)),
    (&["isspacep.shared::cluster", "stmatrix", "mbarrier.try_wait"], &[], from(90, 78)),
    (&["barrier.cluster"], &[".relaxed"], from(90, 80)),
    (
        &["elect", "cp.async.bulk", "cp.reduce", "prefetch", "fence"],
        &["elect", ".bulk", "map", "async", "_init"],
        from(90, 80),
    ),
    (&["setmaxnreg"], &[], Requirement::specific("90a 100f 101f 110f 120f", 80)),
    (&["wgmma"], &[], Requirement::specific("90a", 80)),
    (&["fence.proxy.alias"], &[], from(70, 75)),
    (&["fence.proxy.tensormap"], &[], from(90, 83)),
    (&["fence"], &["sync_restrict"], from(90, 86)),
    (&["prefetch", "applypriority", "discard"], &["::evict", "discard"], from(80, 74)),
    (&["mbarrier"], &[".parity"], from(80, 71)),
    (&["mbarrier"], &[".release", ".acquire", ".relaxed"], from(80, 80)),
    (&["mbarrier"], &["_tx", "cluster", ".release"], from(90, 80)),
    (&["mbarrier.arrive", "mbarrier.test", "mbarrier.try"], &[".relaxed"], from(90, 86)),
    (&["cp.async.bulk"], &[".shared::cta.global"], from(90, 86)),
    (&["cp.async.bulk"], &[".cp_mask", "::gather4", "::scatter4", "im2col::w"], from(100, 86)),
    (
        &["cp.async.bulk"],
        &["::scatter4", "::w::128", "cta_group", "L2.global.tile::", "L2.global.im2col::"],
        TENSOR_MEMORY,
    ),
    (&["cp.async.bulk"], &["cluster.global.tile::", "cluster.global.im2col::"], TENSOR_MEMORY),
    (&["st.bulk", "clusterlaunchcontrol", ".reg .b128"], &[], from(100, 86)),
    (&["clusterlaunchcontrol"], &["multicast"], BLACKWELL),
    (&["tensormap"], &[], Requirement::specific("90a 100f 101f 110f 120f", 83)),
    (&["tensormap"], &["atomicity"], BLACKWELL),
    (&["tld4", "suld", "sust", "txq", "suq", "tex"], &[], from(30, 32)),
    (&["txq"], &["num_", "array_size"], from(30, 41)),
    (&["suq"], &["array_size"], from(30, 41)),
    (&["tex.grad"], &["cube"], from(30, 43)),
    (&["istypep"], &[], from(30, 40)),
    (&["ldmatrix"], &[], from(75, 65)),
    (&["movmatrix"], &[], from(75, 78)),
    (&["ldmatrix", "stmatrix"], &[".b8"], BLACKWELL),
    (&["wmma"], &[], from(70, 63)),
    (&["wmma"], &[".s8", ".u8", ".s32"], from(72, 63)),
    (&["wmma"], &[".m8n8k32", ".m8n8k128"], from(75, 63)),
    (&["wmma", "mma"], &[".bf16", ".tf32", ".f64", ".m16n16k8"], from(80, 70)),
    (&["wmma", "mma"], &[".and.popc"], from(80, 71)),
    (&["mma"], &[], from(70, 64)),
    (&["mma"], &[".m16n8", ".s32"], from(75, 65)),
    (&["mma"], &[".b1"], from(75, 70)),
    (&["mma"], &["m16n8k1", "m16n8k2", "m16n8k3", "m16n8k6"], from(80, 70)),
    (&["mma.sync.aligned.m16"], &[".f64"], from(90, 78)),
    (&["mma.sp"], &[], from(80, 71)),
    (&["mma.sp::"], &[], from(80, 85)),
    (&["mma"], &[".e4m3", ".e5m2"], from(89, 84)),
    (&["mma"], &[".f16.e", "k16.row.col.f32.e"], from(89, 87)),
    (&["mma"], &[".kind::"], SMALL_FLOAT_MATRICES),
    (&["mma.sp"], &[".kind::mxf4"], Requirement::specific("120a 121a", 87)),
    (&["tcgen05"], &[], TENSOR_MEMORY),
    (&["tcgen05.shift"], &[], Requirement::specific("100a 101a 103a 110a", 86)),
    (&["tcgen05.mma"], &[".kind::i8"], Requirement::specific("100a 101a 110a", 86)),
    (&["tcgen05.mma"], &[".block16", ".block32"], from(100, 88)),
    (&["tcgen05.mma"], &[".kind::mxf4nvf4"], from(100, 87)),
    (&["tcgen05.mma.sp"], &[".kind::mxf4"], Requirement::specific("100a 101a 103a 110a", 86)),
    (&["tcgen05.mma"], &["$p, $k"], Requirement::specific("100f", 86)),
];

/// What the instruction in a template needs, the latest cpu first so that an error names one that will do.
pub fn of(template: &str) -> impl Iterator<Item = Requirement> {
    let applies = move |&&(starts, parts, _): &&(&[&str], &[&str], Requirement)| {
        starts.iter().any(|start| template.starts_with(start))
            && (parts.is_empty() || parts.iter().any(|part| template.contains(part)))
    };
    TABLE.iter().rev().filter(applies).map(|&(_, _, requirement)| requirement)
}
