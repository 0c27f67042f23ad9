// The .BTF section, as the kernel's "BPF Type Format" defines it: numbered types, each a few words, and their strings.
#pragma once

#include <string>

#include "emit/debug_writer.h"
#include "support/name_table.h"

namespace cg::bpf {

/// The contents of a section that is made of 32-bit words, some of which the linker fills in.
struct Words {
  std::vector<u32> values;
  std::vector<DataReference> references;

  void add(std::initializer_list<u32> more) { values.insert(values.end(), more); }
  void add(CodePlace place);
  void add(const Words& more);
  u32 bytes() const { return 4 * values.size(); }
};

/// Adds .BTF or .BTF.ext. The header of each lists where its parts are; `text` is a last part, if there is any.
void addSection(Outline& outline, std::string_view name, std::span<const Words> parts, std::string_view text = {});

/// Numbers start at 1, and 0 is void.
using TypeNumber = u32;

class Btf {
 public:
  enum Kind : u8 {
    kInteger = 1,
    kPointer,
    kArray,
    kStruct,
    kUnion,
    kEnum,
    kForward,
    kTypedef,
    kVolatile,
    kConst,
    kRestrict,
    kFunction,
    kPrototype,
    kVariable,
    kSection,
    kFloat,
    kDeclarationTag,
    kTypeTag,
    kEnum64,
  };
  /// Of a function or a variable.
  enum Linkage : u8 { kStatic, kGlobal, kExtern };

  struct Header {
    Kind kind;
    std::string_view name;
    u64 sizeOrType = 0;
    size_t count = 0;  ///< Of members, values or parameters. A function has its linkage here.
    bool flag = false;
  };

  /// The offset of a string, which must outlive this.
  u32 string(std::string_view text);

  /// What follows the header is appended to `words()` before the next type is added.
  TypeNumber add(const Header& header);
  Words& words() { return words_; }
  // For types that are numbered before those that they refer to
  void setBase(TypeNumber type, TypeNumber base) { words_.values[starts_[type - 1] + kHeaderWords - 1] = base; }
  void setWord(TypeNumber type, size_t index, u32 value) {
    words_.values[starts_[type - 1] + kHeaderWords + index] = value;
  }

  TypeNumber nextNumber() const { return starts_.size() + 1; }
  void addTo(Outline& outline) const { addSection(outline, ".BTF", {&words_, 1}, strings_); }

 private:
  static constexpr u32 kHeaderWords = 3;

  Words words_;
  std::vector<u32> starts_;
  std::string strings_ = std::string(1, '\0');
  NameTable offsets_;
};

}  // namespace cg::bpf
