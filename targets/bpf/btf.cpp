#include "btf.h"

#include "support/error.h"

namespace cg::bpf {

void Words::add(CodePlace place) {
  references.push_back({.offset = bytes(), .bytes = 4, .symbol = place.base, .addend = place.offset});
  values.push_back(0);
}

void Words::add(const Words& more) {
  for (const DataReference& reference : more.references) references.emplace_back(reference).offset += bytes();
  values.insert(values.end(), more.values.begin(), more.values.end());
}

void addSection(Outline& outline, std::string_view name, std::span<const Words> parts, std::string_view text) {
  constexpr u16 kMagic = 0xEB9F;
  constexpr u8 kVersion = 1;
  Object& object = outline.object;
  Words header = {{0, 0}};
  u32 size = 0;
  size_t referenceCount = 0;
  for (const Words& part : parts) {
    header.add({std::exchange(size, size + part.bytes()), part.bytes()});
    referenceCount += part.references.size();
  }
  if (!text.empty()) header.add({size, static_cast<u32>(text.size())});
  header.values[1] = header.bytes();

  const std::span<u8> bytes = object.arena.array<u8>(header.bytes() + size + text.size());
  const std::span<DataReference> references = object.arena.array<DataReference>(referenceCount);
  u64 offset = 0;
  DataReference* next = references.data();
  const auto write = [&](const Words& part) {
    for (const DataReference& reference : part.references) (*next++ = reference).offset += offset;
    for (const u32 word : part.values)
      storeInteger(&bytes[std::exchange(offset, offset + 4)], word, 4, object.bigEndian);
  };
  write(header);
  std::ranges::for_each(parts, write);
  std::ranges::copy(text, bytes.data() + offset);
  storeInteger(bytes.data(), kMagic, 2, object.bigEndian);
  bytes[2] = kVersion;
  outline.data.push_back({{}, object.sections.add({.name = name}), 4, bytes.size(), bytes, references});
}

u32 Btf::string(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  if (text.empty()) return 0;
  const u32 offset = offsets_.insert(text, strings_.size());
  if (offset == strings_.size()) strings_.append(text).push_back('\0');
  return offset;
}

TypeNumber Btf::add(const Header& header) {
  if (header.count > lowMask(16) || header.sizeOrType > lowMask(32)) fail("'{}' is too large for BTF", header.name);
  starts_.push_back(words_.values.size());
  words_.add({string(header.name), u32{header.flag} << 31 | u32{header.kind} << 24 | static_cast<u32>(header.count),
              static_cast<u32>(header.sizeOrType)});
  return starts_.size();
}

}  // namespace cg::bpf
