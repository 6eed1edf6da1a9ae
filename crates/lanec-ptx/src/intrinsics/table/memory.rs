//! Fences, caches, barriers in memory, and asynchronous copies.

use super::Row;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    ("membar.(cta|gl|sys)", "", "membar.<1>"),
    ("fence.(sc.cluster|mbarrier_init.release.cluster|proxy.alias)", "", "fence.<1>"),
    ("fence.proxy.async(|.global|.shared_cta=.shared::cta|.shared_cluster=.shared::cluster)", "", "fence.proxy.async<1>"),
    ("fence(|.proxy.async_generic=.proxy.async::generic).acquire.sync_restrict.space.cluster.scope.cluster", "",
        "fence<1>.acquire.sync_restrict::shared::cluster.cluster"),
    ("fence(|.proxy.async_generic=.proxy.async::generic).release.sync_restrict.space.cta.scope.cluster", "",
        "fence<1>.release.sync_restrict::shared::cta.cluster"),
    ("fence.proxy.tensormap_generic.release.(cta|cluster|gpu|sys)", "", "fence.proxy.tensormap::generic.release.<1>"),
    ("fence.proxy.tensormap_generic.acquire.(cta|cluster|gpu|sys)", "a:generic n:128",
        "fence.proxy.tensormap::generic.acquire.<1> [$a], $n"),

    ("isspacep.(const|global|local|shared|shared.cluster=shared::cluster)", "d:pred = a:generic", "isspacep.<1> $d, $a"),
    ("prefetch(=generic|.global=global=.global|.local=local=.local)(.L1|.L2)", "a:<1>", "prefetch<1b><2> [$a]"),
    ("prefetch.global.L2.evict.(last|normal)", "a:global", "prefetch.global.L2::evict_<1> [$a]"),
    ("prefetch.tensormap(=generic|=const=.const|=param=.param)", "a:<1>", "prefetch<1b>.tensormap [$a]"),
    ("prefetchu.L1", "a:generic", "prefetchu.L1 [$a]"),
    ("applypriority(=generic|.global=global=.global).L2.evict.normal", "a:<1> n:128", "applypriority<1b>.L2::evict_normal [$a], $n"),
    ("discard(=generic|.global=global=.global).L2", "a:<1> n:128", "discard<1b>.L2 [$a], $n"),
    ("st.bulk(=generic|.shared.cta=shared=.shared::cta)", "a:<1> n:u64 z:0", "st.bulk<1b> [$a], $n, $z"),

    ("mbarrier.init(*shared)", "a:<1> n:u32", "mbarrier.init<1b>.b64 [$a], $n"),
    ("mbarrier.inval(*shared)", "a:<1>", "mbarrier.inval<1b>.b64 [$a]"),
    ("mbarrier.arrive(|.drop=_drop)(*shared)", "d:b64 = a:<2>", "mbarrier.arrive<1><2b>.b64 $d, [$a]"),
    ("mbarrier.arrive(|.drop=_drop).noComplete(*shared)", "d:b64 = a:<2> n:u32",
        "mbarrier.arrive<1>.noComplete<2b>.b64 $d, [$a], $n"),
    ("mbarrier.arrive(|.drop=_drop)(|.expect.tx=.expect_tx)(=.release|.relaxed).scope(.cta|.cluster).space.cta",
        "d:b64 = a:shared n:u32", "mbarrier.arrive<1><2><3><4>.shared.b64 $d, [$a], $n"),
    ("mbarrier.arrive(|.drop=_drop)(|.expect.tx=.expect_tx)(=.release|.relaxed).scope(.cta|.cluster).space.cluster",
        "a:pointer n:u32", "mbarrier.arrive<1><2><3><4>.shared::cluster.b64 _, [$a], $n"),
    ("mbarrier.(expect|complete).tx.scope(.cta|.cluster).space(.cta=|.cluster=::cluster)", "a:pointer n:u32",
        "mbarrier.<1>_tx.relaxed<2>.shared<3>.b64 [$a], $n"),
    ("mbarrier.test.wait(*shared)", "d:pred = a:<1> s:b64", "mbarrier.test_wait<1b>.b64 $d, [$a], $s"),
    ("mbarrier.(test|try).wait(==b64|.parity=.parity=b32)(=.acquire|.relaxed).scope(.cta|.cluster).space.cta",
        "d:pred = a:shared s:<2b>", "mbarrier.<1>_wait<2><3><4>.shared.b64 $d, [$a], $s"),
    ("mbarrier.try.wait(==b64|.parity=.parity=b32).tl(=.acquire|.relaxed).scope(.cta|.cluster).space.cta",
        "d:pred = a:shared s:<1b> t:u32", "mbarrier.try_wait<1><2><3>.shared.b64 $d, [$a], $s, $t"),
    ("mbarrier.pending.count", "d:u32 = s:register64", "mbarrier.pending_count.b64 $d, $s"),

    ("cp.async(.ca|.cg).shared.global.(4|8|16)(|.s=n:u32=, $n)", "t:shared f:global <3>",
        "cp.async<1>.shared.global [$t], [$f], <2><3b>"),
    ("cp.async(|.bulk).commit.group", "", "cp.async<1>.commit_group"),
    ("cp.async.wait.all", "", "cp.async.wait_all"),
    ("cp.async.wait.group", "n:imm", "cp.async.wait_group $n"),
    ("cp.async.bulk.wait.group(|.read)", "n:imm", "cp.async.bulk.wait_group<1> $n"),
    ("cp.async.mbarrier.arrive(|.noinc)(*shared)", "a:<2>", "cp.async.mbarrier.arrive<1><2b>.b64 [$a]"),

    ("cp.async.bulk.global.to.shared.cluster(*multicast)(*hint)", "t:pointer b:shared f:global n:u32 m:b16 h:b64 x:<1> y:<2>",
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes<1b><2b> [$t], [$f], $n, [$b]<1c><2c>"),
    ("cp.async.bulk.global.to.shared.cta(*hint)", "t:shared b:shared f:global n:u32 h:b64 y:<1>",
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes<1b> [$t], [$f], $n, [$b]<1c>"),
    ("cp.async.bulk.shared.cta.to.cluster", "t:pointer b:shared f:shared n:u32",
        "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [$t], [$f], $n, [$b]"),
    ("cp.async.bulk.shared.cta.to.global(*hint)(|.bytemask=.cp_mask=m:b16=, $m)", "t:global f:shared n:u32 h:b64 y:<1> <2b>",
        "cp.async.bulk.global.shared::cta.bulk_group<1b><2> [$t], [$f], $n<1c><2c>"),
    ("cp.async.bulk.prefetch.L2(*hint)", "f:global n:u32 h:b64 y:<1>", "cp.async.bulk.prefetch.L2.global<1b> [$f], $n<1c>"),

    // The flag for a pair of blocks was added in LLVM 21.
    ("cp.async.bulk.tensor.g2s.(*load-mode)(*multicast)(*hint)(=z:0|=z:1=.cta_group::1|=z:2=.cta_group::2|)",
        "t:pointer b:shared f:generic c:s32*<1c> o:b16*<1d> m:b16 h:b64 x:<2> y:<3> <4>",
        "cp.async.bulk.tensor.<1>.shared::cluster.global.<1b>.mbarrier::complete_tx::bytes<2b><3b><4b> \
         [$t], [$f, {$c}], [$b]<1e><2c><3c>"),
    ("cp.async.bulk.tensor.g2s.cta.(*load-mode)(*hint)", "t:shared b:shared f:generic c:s32*<1c> o:b16*<1d> h:b64 y:<2>",
        "cp.async.bulk.tensor.<1>.shared::cta.global.<1b>.mbarrier::complete_tx::bytes<2b> [$t], [$f, {$c}], [$b]<1e><2c>"),
    ("cp.async.bulk.tensor.prefetch.(*load-mode)(*hint)", "f:generic c:s32*<1c> o:b16*<1d> h:b64 y:<2>",
        "cp.async.bulk.prefetch.tensor.<1>.L2.global.<1b><2b> [$f, {$c}]<1e><2c>"),
    ("cp.async.bulk.tensor.s2g.(tile|im2col=im2col_no_offs).(1|2|3|4|5)d(*hint)", "f:shared t:generic c:s32*<2> h:b64 y:<3>",
        "cp.async.bulk.tensor.<2>d.global.shared::cta.<1>.bulk_group<3b> [$t, {$c}], [$f]<3c>"),
    ("cp.async.bulk.tensor.s2g.tile.scatter4.2d(*hint)", "f:shared t:generic c:s32*5 h:b64 y:<1>",
        "cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group<1b> [$t, {$c}], [$f]<1c>"),
    ("cp.async.bulk.tensor.reduce.(add|min|max|inc|dec|and|or|xor).(tile|im2col=im2col_no_offs).(1|2|3|4|5)d(*hint)",
        "f:shared t:generic c:s32*<3> h:b64 y:<4>",
        "cp.reduce.async.bulk.tensor.<3>d.global.shared::cta.<1>.<2>.bulk_group<4b> [$t, {$c}], [$f]<4c>"),

    ("tensormap.replace.(global.address=global_address=b64|rank=rank=b32)(*map-space)", "a:<2> v:<1b>",
        "tensormap.replace.tile.<1><2b>.b1024.<1b> [$a], $v"),
    ("tensormap.replace.(global.stride=global_stride=b64|global.dim=global_dim=b32|box.dim=box_dim=b32\
      |element.stride=element_stride=b32)(*map-space)", "a:<2> n:imm v:<1b>",
        "tensormap.replace.tile.<1><2b>.b1024.<1b> [$a], $n, $v"),
    ("tensormap.replace.(elemtype|interleave.layout=interleave_layout|swizzle.mode=swizzle_mode\
      |swizzle.atomicity=swizzle_atomicity|fill.mode=fill_mode)(*map-space)", "a:<2> v:imm",
        "tensormap.replace.tile.<1><2b>.b1024.b32 [$a], $v"),
];
