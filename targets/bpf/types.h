// Translates debug information into BTF's types.
//
// From one kernel structure, pointers lead to nearly all the others. So a named struct or union that is reached only
// through a member's pointer stays a forward declaration, and most of the metadata is never decoded.
//
// A program can see its types' numbers, so they are given in the order that LLVM gives them.
#pragma once

#include <optional>
#include <unordered_map>

#include "btf.h"

namespace cg::bpf {

class TypeTranslator {
 public:
  TypeTranslator(MetadataDecoder& metadata, Btf& btf) : metadata_(metadata), btf_(btf) {}

  TypeNumber translate(MetadataId type) { return translate(type, Route::Direct); }
  /// Also describes what the members point to, as libbpf takes the sizes of keys and values from that.
  TypeNumber translateMap(MetadataId type);
  TypeNumber addFunction(const Metadata& subprogram, Btf::Linkage linkage);
  /// `component` is the index of a member or a parameter, or -1 for the whole.
  void addDeclarationTags(MetadataId annotations, TypeNumber owner, i32 component = -1);
  /// Settles the pointers to structs, once it is known which are described.
  void finish();

 private:
  /// How a type was reached.
  enum class Route : u8 { Direct, Member, MemberPointer };

  struct Known {
    TypeNumber number = 0;
    MetadataId base;  ///< Of a pointer, a typedef or a qualifier.
    bool isPlainPointer = false;
  };
  /// A pointer, typedef or qualifier whose base is a struct or union that may never be described.
  struct Unsettled {
    TypeNumber number;
    MetadataId annotations;
    std::string_view name;
    bool isUnion;
  };
  class Nesting;

  TypeNumber translate(MetadataId id, Route route);
  void revisit(Known known, Route route);
  TypeNumber remember(MetadataId id, TypeNumber number);
  TypeNumber addBasic(const Metadata& type);
  TypeNumber addDerived(MetadataId id, const Metadata& type, Route route);
  TypeNumber addComposite(MetadataId id, const Metadata& type);
  TypeNumber addRecord(MetadataId id, const Metadata& type);
  TypeNumber addArray(const Metadata& type);
  TypeNumber addEnumeration(const Metadata& type);
  TypeNumber addPrototype(MetadataId id, MetadataId signature, std::span<const Metadata> parameters);
  /// Returns the outermost tag, or `base` if there are none.
  TypeNumber addTypeTags(MetadataId annotations, TypeNumber base);
  template <class Visit>
  void forEachAnnotation(MetadataId annotations, std::string_view key, const Visit& visit);

  MetadataDecoder& metadata_;
  Btf& btf_;
  std::unordered_map<u32, Known> known_;
  NameTable records_;  ///< The structs and unions, and in the end their forward declarations.
  std::vector<Unsettled> unsettled_;
  TypeNumber indexType_ = 0;
  u32 depth_ = 0;
};

}  // namespace cg::bpf
