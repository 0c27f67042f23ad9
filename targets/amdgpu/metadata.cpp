#include "metadata.h"

#include <charconv>

namespace cg::amdgpu {
namespace {

using nlohmann::json;

constexpr u32 kHiddenBytes = 256;
constexpr std::string_view kSpaceNames[] = {"generic", "global", "region", "local", "constant", "private"};

struct Hidden {
  std::string_view name;
  u32 offset, size;
  std::string_view unless;
};
constexpr Hidden kHidden[] = {
    {"block_count_x", 0, 4},
    {"block_count_y", 4, 4},
    {"block_count_z", 8, 4},
    {"group_size_x", 12, 2},
    {"group_size_y", 14, 2},
    {"group_size_z", 16, 2},
    {"remainder_x", 18, 2},
    {"remainder_y", 20, 2},
    {"remainder_z", 22, 2},
    {"global_offset_x", 40, 8},
    {"global_offset_y", 48, 8},
    {"global_offset_z", 56, 8},
    {"grid_dims", 64, 2},
    {"hostcall_buffer", 80, 8, "amdgpu-no-hostcall-ptr"},
    {"multigrid_sync_arg", 88, 8, "amdgpu-no-multigrid-sync-arg"},
    {"heap_v1", 96, 8, "amdgpu-no-heap-ptr"},
    {"default_queue", 104, 8, "amdgpu-no-default-queue"},
    {"completion_action", 112, 8, "amdgpu-no-completion-action"},
    {"queue_ptr", 200, 8, "amdgpu-no-queue-ptr"},
};

std::span<const MetadataId> attached(const Function& kernel, std::string_view name) {
  const MetadataId node = kernel.source.attachment(name);
  return node ? kernel.metadata->operands(node) : std::span<const MetadataId>();
}

json numbers(const Function& kernel, std::span<const MetadataId> nodes) {
  json list = json::array();
  for (const MetadataId node : nodes) list.push_back(kernel.metadata->decode(node).number);
  return list;
}

json describeArgument(const Function& kernel, const Argument& argument, u32 offset) {
  const auto stated = [&](std::string_view list) {
    const std::span<const MetadataId> entries = attached(kernel, list);
    return argument.parameter < entries.size() ? kernel.metadata->text(entries[argument.parameter]) : "";
  };
  json entry;
  entry[".offset"] = offset;
  entry[".size"] = argument.parameterBytes;
  const bool isPointer =
      argument.isPointer && !argument.byReference && argument.parameterBytes == argument.type.bytes();
  const bool isShared = isPointer && argument.addressSpace == kernel.subtarget->target.lanes.sharedSpace;
  const std::string_view type = stated("kernel_arg_base_type");
  entry[".value_kind"] = !isPointer                  ? "by_value"
                         : isShared                  ? "dynamic_shared_pointer"
                         : type.starts_with("image") ? "image"
                         : type == "sampler_t"       ? "sampler"
                                                     : "global_buffer";
  if (isPointer && argument.addressSpace < std::size(kSpaceNames))
    entry[".address_space"] = kSpaceNames[argument.addressSpace];
  if (isShared) entry[".pointee_align"] = std::max(argument.pointeeAlignment, 1U);
  for (const auto& [key, list] : {std::pair(".name", "kernel_arg_name"),
                                  {".type_name", "kernel_arg_type"},
                                  {".access", "kernel_arg_access_qual"}}) {
    if (const std::string_view text = stated(list); !text.empty() && text != "none") entry[key] = text;
  }
  const std::string_view qualifiers = stated("kernel_arg_type_qual");
  for (const std::string qualifier : {"const", "restrict", "volatile"}) {
    if (qualifiers.find(qualifier) != std::string_view::npos) entry[".is_" + qualifier] = true;
  }
  return entry;
}

}  // namespace

Reg inputRegister(const Function& function, std::string_view name) {
  const std::span<const Input> inputs = function.subtarget->target.lanes.inputs;
  return function.lanes.inputs[std::ranges::find(inputs, name, &Input::name) - inputs.begin()];
}

json describeKernel(const Function& kernel) {
  const Attributes& attributes = kernel.subtarget->attributes;
  json arguments = json::array();
  u32 end = 0;
  u32 alignment = 4;
  for (const Argument& argument : kernel.signature.arguments) {
    if (argument.offset != 0) continue;
    const u32 offset = alignUp(end, argument.parameterAlignment);
    arguments.push_back(describeArgument(kernel, argument, offset));
    end = offset + argument.parameterBytes;
    alignment = std::max(alignment, argument.parameterAlignment);
  }
  if (!attributes.has("amdgpu-no-implicitarg-ptr")) {
    end = alignUp(end, 8);
    for (const auto& [name, offset, size, unless] : kHidden) {
      if (!unless.empty() && attributes.has(unless)) continue;
      json& entry = arguments.emplace_back();
      entry[".offset"] = end + offset;
      entry[".size"] = size;
      entry[".value_kind"] = std::string("hidden_").append(name);
    }
    end += kHiddenBytes;
    alignment = std::max(alignment, 8U);
  }

  u32 groupSize = 1024;
  const std::string_view range = attributes.value("amdgpu-flat-work-group-size");
  std::from_chars(range.begin() + (range.find(',') + 1), range.end(), groupSize);
  const std::string name(kernel.module->symbols[kernel.symbol].name);
  json entry;
  entry[".name"] = name;
  entry[".symbol"] = name + ".kd";
  entry[".args"] = std::move(arguments);
  entry[".kernarg_segment_size"] = alignUp(end, 4);
  entry[".kernarg_segment_align"] = alignment;
  entry[".group_segment_fixed_size"] = kernel.lanes.sharedBytes;
  entry[".max_flat_workgroup_size"] = groupSize;
  entry[".wavefront_size"] = kernel.subtarget->laneCount;
  entry[".sgpr_spill_count"] = kernel.lanes.scalarSpills;
  entry[".vgpr_spill_count"] = kernel.lanes.vectorSpills;
  if (attributes.value("uniform-work-group-size") == "true") entry[".uniform_work_group_size"] = 1;
  for (const auto& [key, list] :
       {std::pair(".reqd_workgroup_size", "reqd_work_group_size"), {".workgroup_size_hint", "work_group_size_hint"}}) {
    if (!attached(kernel, list).empty()) entry[key] = numbers(kernel, attached(kernel, list));
  }
  const MetadataSource* source = kernel.module->metadata;
  if (const auto versions = source ? source->named("opencl.ocl.version") : std::span<const MetadataId>();
      !versions.empty()) {
    entry[".language"] = "OpenCL C";
    entry[".language_version"] = numbers(kernel, kernel.metadata->operands(versions[0]));
  }
  return entry;
}

}  // namespace cg::amdgpu
