// Metadata, which is most of many files and is decoded only a node at a time, when someone asks.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "support/arena.h"
#include "support/id.h"

namespace cg {

/// Stands for one node, string or constant, wherever in the module it is mentioned. A null operand has none.
/// The numbers differ between text and bitcode, so no output may depend on their order.
using MetadataId = Id<struct MetadataTag>;

namespace dwarf {

enum Tag : u8 {
  kArray = 0x01,
  kEnumeration = 0x04,
  kMember = 0x0D,
  kPointer = 0x0F,
  kStructure = 0x13,
  kTypedef = 0x16,
  kUnion = 0x17,
  kConst = 0x26,
  kVariantPart = 0x33,
  kVolatile = 0x35,
  kRestrict = 0x37,
  kAtomic = 0x47,
};

enum Encoding : u8 {
  kBoolean = 2,
  kFloat = 4,
  kSigned,
  kSignedCharacter,
  kUnsigned,
  kUnsignedCharacter,
  kUnicode = 16
};

}  // namespace dwarf

/// One node. A field that its kind lacks is empty; read/source/debug_nodes.h says which kind has which.
struct Metadata {
  enum class Kind : u8 {
    Other,
    String,
    Number,
    Float,  ///< Of 32 bits; `number` is its encoding.
    Tuple,
    // Debug information
    Unit,
    File,
    BasicType,
    DerivedType,  ///< Members too.
    CompositeType,
    FunctionType,
    Subrange,
    Enumerator,
    Subprogram,
    Block,
    GlobalVariable,
    LocalVariable,
    VariableExpression,
    Location,
  };
  enum TypeFlag : u32 { kForwardDeclaration = 1 << 2, kBitField = 1 << 19 };
  enum SubprogramFlag : u32 { kLocalToUnit = 1 << 2, kDefinition = 1 << 3 };

  Kind kind = Kind::Other;
  std::string_view text;
  std::span<const MetadataId> operands;
  /// Sign-extended. Also an enumerator's value, a subrange's count, a variable's place among the parameters (from 1),
  /// and how much a unit describes (0 for nothing).
  i64 number = 0;

  i64 tag = 0, encoding = 0, flags = 0;
  i64 size = 0, offset = 0;  ///< In bits.
  i64 line = 0, column = 0;
  MetadataId name, directory, source;  ///< Strings.
  MetadataId file, scope, unit, variable, discriminator;
  MetadataId type;  ///< Of a variable, a member or a function, or the one that a type is made from.
  /// A tuple: members, subranges or enumerators, a function type's result and parameters, or a subprogram's variables.
  MetadataId elements;
  MetadataId annotations;  ///< A tuple of pairs of strings.
};

struct SourceLocation {
  u32 line = 0;
  u32 column = 0;
  MetadataId scope;

  bool operator==(const SourceLocation&) const = default;
};

/// Each thread has its own. Nodes may refer to each other in circles, and to nodes of the wrong kind.
class MetadataDecoder {
 public:
  virtual ~MetadataDecoder() = default;

  /// Its text and operands last until `release`.
  Metadata decode(MetadataId id) {
    Metadata node;
    if (id) fill(id, node);
    return node;
  }
  std::string_view text(MetadataId string) { return decode(string).text; }
  std::span<const MetadataId> operands(MetadataId tuple) { return decode(tuple).operands; }
  /// "file.c:12", with the file of a scope or a variable.
  std::string describeLine(MetadataId owner, i64 line) {
    return std::string(text(decode(decode(owner).file).name)) + ":" + std::to_string(line);
  }
  void release() { arena_.reset(); }

 protected:
  Arena arena_;

 private:
  virtual void fill(MetadataId id, Metadata& node) = 0;
};

class MetadataSource {
 public:
  virtual ~MetadataSource() = default;

  virtual std::unique_ptr<MetadataDecoder> newDecoder() const = 0;
  /// The operands of named metadata, such as "opencl.ocl.version". Empty if the module has none of that name.
  virtual std::span<const MetadataId> named(std::string_view name) const = 0;
};

}  // namespace cg
