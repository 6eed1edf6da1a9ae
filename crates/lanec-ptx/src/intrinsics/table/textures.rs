//! Textures and surfaces, through their handles.

use super::Row;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    ("tex(*sampler)(*geometry)(*texel).(s32|f32)", "d:<3>*4 = t:b64 <1> l:u32*<2b> w:<4>*<2c> x:<4>",
        "tex.<2>.v4.<3>.<4> {$d}, [$t<1b>, {<2d>}]"),
    ("tex(*sampler)(*geometry).level(*texel).f32", "d:<3>*4 = t:b64 <1> l:u32*<2b> w:f32*<2c> x:f32 m:f32",
        "tex.level.<2>.v4.<3>.f32 {$d}, [$t<1b>, {<2d>}], $m"),
    ("tex(*sampler)(*geometry).grad(*texel).f32",
        "d:<3>*4 = t:b64 <1> l:u32*<2b> w:f32*<2c> x:f32 g:f32*<2c> u:f32 h:f32*<2c> v:f32",
        "tex.grad.<2>.v4.<3>.f32 {$d}, [$t<1b>, {<2d>}], <2e>"),
    ("tld4(*sampler).(r|g|b|a).2d(*texel).f32", "d:<3>*4 = t:b64 <1> x:f32*2", "tld4.<2>.2d.v4.<3>.f32 {$d}, [$t<1b>, {$x}]"),
    ("suld(*geometry)(*datum)(.clamp|.trap|.zero)", "d:<2b>*<2c> = t:b64 l:u32*<1b> w:s32*<1c> x:s32",
        "suld.b.<1><2><3> {$d}, [$t, {<1d>}]"),
    ("sust.b(*geometry)(*datum)(.clamp|.trap|.zero)", "t:b64 l:u32*<1b> w:s32*<1c> x:s32 v:<2b>*<2c>",
        "sust.b.<1><2><3> [$t, {<1d>}], {$v}"),
    ("sust.p(*geometry)(.i32==1|.v2i32=.v2=2|.v4i32=.v4=4).trap", "t:b64 l:u32*<1b> w:s32*<1c> x:s32 v:b32*<2b>",
        "sust.p.<1><2>.b32.trap [$t, {<1d>}], {$v}"),
    ("(txq|suq).(width|height|depth|array.size=array_size|channel.order=channel_order|channel.data.type=channel_data_type)",
        "d:b32 = t:b64", "<1>.<2>.b32 $d, [$t]"),
    ("txq.num.(samples|mipmap.levels=mipmap_levels)", "d:b32 = t:b64", "txq.num_<1>.b32 $d, [$t]"),
    ("istypep.(texture=texref|surface=surfref|sampler=samplerref)", "d:pred = t:b64", "istypep.<1> $d, $t"),
    ("texsurf.handle.internal", "d:b64 = t:b64", "mov.b64 $d, $t"),
];
