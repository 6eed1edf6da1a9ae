//! The MessagePack note that describes each kernel to the runtime.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.version")]
    pub version: [u32; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    #[serde(rename = ".agpr_count")]
    pub agpr_count: u32,
    /// The hidden arguments too.
    #[serde(rename = ".args")]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_align: u32,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: u32,
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    /// The symbol of the descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    /// `by_value`, `global_buffer`, `hidden_block_count_x` and so on.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl Argument {
    /// Whether the runtime supplies it, and not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}
