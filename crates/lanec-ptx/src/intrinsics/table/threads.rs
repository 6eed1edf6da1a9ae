//! Special registers, barriers, and what the threads of a warp or a cluster do together.

use super::Row;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    ("read.ptx.sreg.(tid|ntid|ctaid|nctaid|clusterid|nclusterid)(.x|.y|.z|.w)", "d:u32 =", "mov.u32 $d, %<1><2>"),
    ("read.ptx.sreg.cluster.(ctaid|nctaid)(.x|.y|.z|.w)", "d:u32 =", "mov.u32 $d, %cluster_<1><2>"),
    ("read.ptx.sreg.cluster.(ctarank|nctarank)", "d:u32 =", "mov.u32 $d, %cluster_<1>"),
    ("read.ptx.sreg.(laneid|warpid|nwarpid|smid|nsmid|gridid|clock|pm0|pm1|pm2|pm3)", "d:u32 =", "mov.u32 $d, %<1>"),
    ("read.ptx.sreg.(total|dynamic|aggr)_smem_size", "d:u32 =", "mov.u32 $d, %<1>_smem_size"),
    ("read.ptx.sreg.lanemask.(eq|le|lt|ge|gt)", "d:u32 =", "mov.u32 $d, %lanemask_<1>"),
    ("read.ptx.sreg.envreg(|1|2)(0|1|2|3|4|5|6|7|8|9)", "d:u32 =", "mov.b32 $d, %envreg<1><2>"),
    ("read.ptx.sreg.envreg3(0|1)", "d:u32 =", "mov.b32 $d, %envreg3<1>"),
    ("read.ptx.sreg.(clock64|globaltimer)", "d:u64 =", "mov.u64 $d, %<1>"),
    ("read.ptx.sreg.globaltimer.lo", "d:u32 =", "mov.u32 $d, %globaltimer_lo"),
    ("read.ptx.sreg.warpsize", "d:u32 =", "mov.u32 $d, WARP_SZ"),
    ("is_explicit_cluster", "d:pred =", "mov.pred $d, %is_explicit_cluster"),

    ("barrier.cta.sync(=barrier|.aligned=bar).all", "a:u32", "<1>.sync $a"),
    ("barrier.cta.(sync|arrive)(=barrier|.aligned=bar).count", "a:u32 n:u32", "<2>.<1> $a, $n"),
    ("barrier.cta.red.(popc=popc=u32|and=and=pred|or=or=pred)(=barrier|.aligned=bar).(all=|count=n:u32=$n, )",
        "d:<1b> = a:u32 <3> p:pred", "<2>.red.<1>.<1b> $d, $a, <3b>$p"),
    ("barrier.cluster.(arrive|arrive.relaxed|wait)(|.aligned)", "", "barrier.cluster.<1><2>"),
    ("bar.warp.sync", "m:b32", "bar.warp.sync $m"),

    ("shfl.sync.(idx|up|down|bfly).(i32=s32|f32)", "d:<2> = m:b32 a:<2> b:b32 c:b32", "shfl.sync.<1>.b32 $d, $a, $b, $c, $m"),
    ("shfl.sync.(idx|up|down|bfly).(i32=s32|f32)p", "d:<2> p:pred = m:b32 a:<2> b:b32 c:b32",
        "shfl.sync.<1>.b32 $d|$p, $a, $b, $c, $m"),
    ("shfl.(idx|up|down|bfly).(i32=s32|f32)", "d:<2> = a:<2> b:b32 c:b32", "shfl.<1>.b32 $d, $a, $b, $c"),
    ("shfl.(idx|up|down|bfly).(i32=s32|f32)p", "d:<2> p:pred = a:<2> b:b32 c:b32", "shfl.<1>.b32 $d|$p, $a, $b, $c"),
    ("vote.(all=all=pred|any=any=pred|uni=uni=pred|ballot=ballot=b32).sync", "d:<1b> = m:b32 p:pred",
        "vote.sync.<1>.<1b> $d, $p, $m"),
    ("vote.(all=all=pred|any=any=pred|uni=uni=pred|ballot=ballot=b32)", "d:<1b> = p:pred", "vote.<1>.<1b> $d, $p"),
    ("match.any.sync.i(32|64)", "d:b32 = m:b32 a:b<1>", "match.any.sync.b<1> $d, $a, $m"),
    ("match.all.sync.i(32|64)p", "d:b32 p:pred = m:b32 a:b<1>", "match.all.sync.b<1> $d|$p, $a, $m"),
    ("redux.sync.(add|min|max)", "d:s32 = a:s32 m:b32", "redux.sync.<1>.s32 $d, $a, $m"),
    ("redux.sync.u(min|max)", "d:u32 = a:u32 m:b32", "redux.sync.<1>.u32 $d, $a, $m"),
    ("redux.sync.(and|or|xor)", "d:b32 = a:b32 m:b32", "redux.sync.<1>.b32 $d, $a, $m"),
    ("redux.sync.f(min|max)(|.abs)(|.NaN)", "d:f32 = a:f32 m:b32", "redux.sync.<1><2><3>.f32 $d, $a, $m"),
    ("elect.sync", "d:b32 p:pred = m:b32", "elect.sync $d|$p, $m"),
    ("activemask", "d:b32 =", "activemask.b32 $d"),

    ("mapa(|.shared.cluster=.shared::cluster)(*width)", "d:b<2> = a:b<2> r:u32", "mapa<1>.u<2> $d, $a, $r"),
    ("getctarank(|.shared.cluster=.shared::cluster)(*width)", "d:u32 = a:b<2>", "getctarank<1>.u<2> $d, $a"),
    ("clusterlaunchcontrol.try_cancel.async(|.multicast=.multicast::cluster::all).shared", "a:shared b:shared",
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes<1>.b128 [$a], [$b]"),
    ("clusterlaunchcontrol.query_cancel.is_canceled", "d:pred = a:b64*2",
        ".reg .b128 %reply; mov.b128 %reply, {$a}; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 $d, %reply"),
    ("clusterlaunchcontrol.query_cancel.get_first_ctaid.(x|y|z)", "d:b32 = a:b64*2",
        ".reg .b128 %reply; mov.b128 %reply, {$a}; \
         clusterlaunchcontrol.query_cancel.get_first_ctaid::<1>.b32.b128 $d, %reply"),

    ("griddepcontrol.(wait|launch.dependents=launch_dependents)", "", "griddepcontrol.<1>"),
    ("setmaxnreg.(inc|dec).sync.aligned.u32", "n:imm", "setmaxnreg.<1>.sync.aligned.u32 $n"),
    ("nanosleep", "t:u32", "nanosleep.u32 $t"),
    ("pm.event.mask", "m:imm", "pmevent.mask $m"),
    ("exit", "", "exit"),
    ("debugtrap", "", "brkpt"),
];
