//! The rows, by topic. A name is written without `llvm.nvvm.`.

mod arithmetic;
mod matrix;
mod memory;
mod textures;
mod threads;

/// A pattern, a signature and a template.
pub type Row = (&'static str, &'static str, &'static str);

pub fn rows() -> impl Iterator<Item = &'static Row> {
    [threads::ROWS, arithmetic::ROWS, memory::ROWS, matrix::ROWS, textures::ROWS].into_iter().flatten()
}

/// The groups that patterns name as `(*name)`.
pub fn shared_group(name: &str) -> &'static str {
    match name {
        "round" => ".rn|.rz|.rm|.rp",
        "integer" => "s=s16|us=u16|i=s32|ui=u32|ll=s64|ull=u64",
        // Flushing and the type.
        "real" => ".f==f32|.ftz.f=.ftz=f32|.d==f64",
        // The type of an address, and the modifier for its space.
        "space" => "=generic|=global=.global|=shared=.shared",
        "shared" => "=generic|.shared=shared=.shared",
        "width" => "=32|=64",
        // A flag, and the modifier and the operand that it turns on.
        "hint" => "=0|=1=.L2::cache_hint=, $h",
        "multicast" => "=0|=1=.multicast::cluster=, $m",
        "layout" => ".row|.col",
        // The modifier, what divides the size of A, and the further operands in the signature and the template.
        "sparse" => {
            "==1|.sp=.sp=2=e:register32 s:imm=, $e, $s|.sp.ordered.metadata=.sp::ordered_metadata=2=e:register32 s:imm=, $e, $s"
        }
        // The element type, its width, and the type of a register of them.
        "accumulator" => ".f16=f16=16=f16x2|.f32=f32=32=f32",
        "small-float" => ".e4m3|.e5m2|.e3m2|.e2m3|.e2m1",
        "pair" => ".cg1=.cta_group::1=4|.cg2=.cta_group::2=8",
        "pair-flag" => "=1=.cta_group::1|=2=.cta_group::2",
        "kind" => "=0=.kind::f16|=1=.kind::tf32|=2=.kind::f8f6f4|=3=.kind::i8",
        "collector" => "=0=discard|=1=lastuse|=2=fill|=3=use",
        // Where matrix A lies: its type, and its spelling.
        "source" => ".shared=b64=$a|.tensor=tensor=[$a]",
        "metadata" => "|.sp=.sp=e:tensor=[$e], ",
        "map-space" => "=generic|=global=.global|=shared=.shared::cta",
        // The rank and the mode of a tensor copy, its numbers of coordinates and of offsets, and the offsets' spelling.
        "load-mode" => {
            "tile.1d=1d=tile=1=0|tile.2d=2d=tile=2=0|tile.3d=3d=tile=3=0|tile.4d=4d=tile=4=0|tile.5d=5d=tile=5=0\
             |tile.gather4.2d=2d=tile::gather4=5=0\
             |im2col.3d=3d=im2col=3=1=, {$o}|im2col.4d=4d=im2col=4=2=, {$o}|im2col.5d=5d=im2col=5=3=, {$o}\
             |im2col.w.3d=3d=im2col::w=3=2=, {$o}|im2col.w.128.3d=3d=im2col::w::128=3=2=, {$o}\
             |im2col.w.4d=4d=im2col::w=4=2=, {$o}|im2col.w.128.4d=4d=im2col::w::128=4=2=, {$o}\
             |im2col.w.5d=5d=im2col::w=5=2=, {$o}|im2col.w.128.5d=5d=im2col::w::128=5=2=, {$o}"
        }
        // A shape, and the numbers of elements in A, B and C.
        "tile" => "m16n16k16=m16n16k16=256=256=256|m8n32k16=m8n32k16=128=512=256|m32n8k16=m32n8k16=512=128=256",
        // A shape, and the number of elements in C.
        "sum-tile" => {
            "m16n16k16=m16n16k16=256|m8n32k16=m8n32k16=256|m32n8k16=m32n8k16=256|m16n16k8=m16n16k8=256\
             |m8n8k4=m8n8k4=64|m8n8k32=m8n8k32=64|m8n8k128=m8n8k128=64"
        }
        // An element type, the type of a register of them, and how many elements such a register holds over a warp.
        "sum" => "f16=f16=f16x2=64|f32=f32=f32=32|s32=s32=s32=32|f64=f64=f64=32",
        // A shape of tensor memory, its number of registers, and an offset in the signature and the template.
        "lanes" => "16x64b=16x64b=1|16x128b=16x128b=2|16x256b=16x256b=4|32x32b=32x32b=1|16x32bx2=16x32bx2=1=o:imm=, $o",
        "stride" => "|.stride=s:u32=, $s",
        // The geometry; how many layers it has, and how many coordinates before the last; and its coordinates
        // and gradients as PTX wants them, which is one, two or four.
        "geometry" => {
            ".1d=1d=0=0=$x={$u}, {$v}|.1d.array=a1d=1=0=$l, $x={$u}, {$v}\
             |.2d=2d=0=1=$w, $x={$g, $u}, {$h, $v}|.2d.array=a2d=1=1=$l, $w, $x, $x={$g, $u}, {$h, $v}\
             |.3d=3d=0=2=$w, $x, $x={$g, $u, $u}, {$h, $v, $v}|.cube=cube=0=2=$w, $x, $x={$g, $u, $u}, {$h, $v, $v}\
             |.cube.array=acube=1=2=$l, $w, $x={$g, $u, $u}, {$h, $v, $v}"
        }
        // A separate sampler, in the signature and in the template.
        "sampler" => "=s:b64=, $s|.unified=",
        "texel" => ".v4f32=f32|.v4s32=s32|.v4u32=u32",
        // The modifiers, the type of a register, and how many there are.
        "datum" => {
            ".i8=.b8=b16=1|.i16=.b16=b16=1|.i32=.b32=b32=1|.i64=.b64=b64=1\
             |.v2i8=.v2.b8=b16=2|.v2i16=.v2.b16=b16=2|.v2i32=.v2.b32=b32=2|.v2i64=.v2.b64=b64=2\
             |.v4i8=.v4.b8=b16=4|.v4i16=.v4.b16=b16=4|.v4i32=.v4.b32=b32=4"
        }
        _ => "",
    }
}
