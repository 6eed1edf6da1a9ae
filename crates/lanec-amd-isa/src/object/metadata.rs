//! The MessagePack note that describes each kernel to the runtime. Fields stand in the order of their keys, as LLVM has them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.printf", skip_serializing_if = "Option::is_none")]
    pub printf: Option<Vec<String>>,
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.version")]
    pub version: [u32; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    #[serde(rename = ".agpr_count", skip_serializing_if = "Option::is_none")]
    pub agpr_count: Option<u32>,
    /// The hidden arguments too.
    #[serde(rename = ".args")]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".device_enqueue_symbol", skip_serializing_if = "Option::is_none")]
    pub device_enqueue_symbol: Option<String>,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_align: u32,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    #[serde(rename = ".kind", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(rename = ".language", skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    #[serde(rename = ".language_version", skip_serializing_if = "Option::is_none")]
    pub language_version: Option<[u32; 2]>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_workgroup_size: u32,
    #[serde(rename = ".max_num_workgroups_x", skip_serializing_if = "Option::is_none")]
    pub max_workgroups_x: Option<u32>,
    #[serde(rename = ".max_num_workgroups_y", skip_serializing_if = "Option::is_none")]
    pub max_workgroups_y: Option<u32>,
    #[serde(rename = ".max_num_workgroups_z", skip_serializing_if = "Option::is_none")]
    pub max_workgroups_z: Option<u32>,
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".reqd_workgroup_size", skip_serializing_if = "Option::is_none")]
    pub required_workgroup_size: Option<[u32; 3]>,
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spill_count: u32,
    /// The symbol of the descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".uniform_work_group_size", skip_serializing_if = "Option::is_none")]
    pub uniform_workgroup_size: Option<u32>,
    #[serde(rename = ".uses_dynamic_stack")]
    pub uses_dynamic_stack: bool,
    #[serde(rename = ".vec_type_hint", skip_serializing_if = "Option::is_none")]
    pub vector_type_hint: Option<String>,
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spill_count: u32,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
    #[serde(rename = ".workgroup_processor_mode", skip_serializing_if = "Option::is_none")]
    pub workgroup_processor_mode: Option<u32>,
    #[serde(rename = ".workgroup_size_hint", skip_serializing_if = "Option::is_none")]
    pub workgroup_size_hint: Option<[u32; 3]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Argument {
    #[serde(rename = ".access", skip_serializing_if = "Option::is_none")]
    pub access: Option<String>,
    #[serde(rename = ".actual_access", skip_serializing_if = "Option::is_none")]
    pub actual_access: Option<String>,
    #[serde(rename = ".address_space", skip_serializing_if = "Option::is_none")]
    pub address_space: Option<String>,
    #[serde(rename = ".is_const", skip_serializing_if = "Option::is_none")]
    pub is_const: Option<bool>,
    #[serde(rename = ".is_pipe", skip_serializing_if = "Option::is_none")]
    pub is_pipe: Option<bool>,
    #[serde(rename = ".is_restrict", skip_serializing_if = "Option::is_none")]
    pub is_restrict: Option<bool>,
    #[serde(rename = ".is_volatile", skip_serializing_if = "Option::is_none")]
    pub is_volatile: Option<bool>,
    #[serde(rename = ".name", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".pointee_align", skip_serializing_if = "Option::is_none")]
    pub pointee_align: Option<u32>,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".type_name", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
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
