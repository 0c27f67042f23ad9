// The numbers of DWARF's that metadata holds. Those that only a writer needs are in emit/dwarf/codes.h.
#pragma once

#include "support/integers.h"

namespace cg::dwarf {

enum Tag : u16 {
  kArray = 0x01,
  kClass = 0x02,
  kEnumeration = 0x04,
  kParameter = 0x05,
  kImportedDeclaration = 0x08,
  kLexicalBlock = 0x0B,
  kMember = 0x0D,
  kPointer = 0x0F,
  kReference = 0x10,
  kCompileUnit = 0x11,
  kStructure = 0x13,
  kFunctionType = 0x15,
  kTypedef = 0x16,
  kUnion = 0x17,
  kUnspecifiedParameters = 0x18,
  kInheritance = 0x1C,
  kInlinedCall = 0x1D,
  kPointerToMember = 0x1F,
  kSubrange = 0x21,
  kBaseType = 0x24,
  kConst = 0x26,
  kEnumerator = 0x28,
  kFriend = 0x2A,
  kSubprogram = 0x2E,
  kTemplateType = 0x2F,
  kTemplateValue = 0x30,
  kVariantPart = 0x33,
  kVariable = 0x34,
  kVolatile = 0x35,
  kRestrict = 0x37,
  kNamespace = 0x39,
  kImportedModule = 0x3A,
  kUnspecifiedType = 0x3B,
  kRvalueReference = 0x42,
  kTemplateAlias = 0x43,
  kAtomic = 0x47,
  kTemplateTemplate = 0x4106,
  kTemplatePack = 0x4107,
};

enum Encoding : u8 {
  kBoolean = 2,
  kComplex,
  kFloat,
  kSigned,
  kSignedCharacter,
  kUnsigned,
  kUnsignedCharacter,
  kUnicode = 16,
};

/// Of an expression.
enum Operation : u16 {
  kOpAddress = 0x03,
  kOpLoad = 0x06,
  kOpUnsigned = 0x10,
  kOpSigned = 0x11,
  kOpDuplicate = 0x12,
  kOpAnd = 0x1A,
  kOpDivide = 0x1B,
  kOpSubtract = 0x1C,
  kOpMultiply = 0x1E,
  kOpNegate = 0x1F,
  kOpNot = 0x20,
  kOpOr = 0x21,
  kOpAdd = 0x22,
  kOpAddUnsigned = 0x23,
  kOpShiftLeft = 0x24,
  kOpShiftRight = 0x25,
  kOpShiftRightSigned = 0x26,
  kOpXor = 0x27,
  kOpFirstRegister = 0x50,
  kOpFirstRegisterPlus = 0x70,
  kOpRegister = 0x90,
  kOpFramePlus = 0x91,
  kOpRegisterPlus = 0x92,
  kOpPiece = 0x93,
  kOpLoadBytes = 0x94,
  kOpCallFrame = 0x9C,
  kOpBitPiece = 0x9D,
  kOpImplicitValue = 0x9E,
  kOpStackValue = 0x9F,
  // LLVM's own
  kOpFragment = 0x1000,
  kOpConvert = 0x1001,
};

}  // namespace cg::dwarf
