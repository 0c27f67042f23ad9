#include "read/text/debug_names.h"

#include "ir/dwarf.h"
#include "ir/metadata.h"
#include "read/text/lexer.h"

namespace cg::reading {

i64 valueOfDebugName(u64 word) {
  switch (word) {
    case "true"_word: return 1;
    case "FullDebug"_word: return 1;
    case "LineTablesOnly"_word: return 2;
    case "DebugDirectivesOnly"_word: return 3;
    case "CSK_MD5"_word: return 1;

    case "DW_TAG_array_type"_word: return dwarf::kArray;
    case "DW_TAG_class_type"_word: return dwarf::kClass;
    case "DW_TAG_enumeration_type"_word: return dwarf::kEnumeration;
    case "DW_TAG_imported_declaration"_word: return dwarf::kImportedDeclaration;
    case "DW_TAG_member"_word: return dwarf::kMember;
    case "DW_TAG_pointer_type"_word: return dwarf::kPointer;
    case "DW_TAG_reference_type"_word: return dwarf::kReference;
    case "DW_TAG_structure_type"_word: return dwarf::kStructure;
    case "DW_TAG_typedef"_word: return dwarf::kTypedef;
    case "DW_TAG_union_type"_word: return dwarf::kUnion;
    case "DW_TAG_inheritance"_word: return dwarf::kInheritance;
    case "DW_TAG_ptr_to_member_type"_word: return dwarf::kPointerToMember;
    case "DW_TAG_base_type"_word: return dwarf::kBaseType;
    case "DW_TAG_const_type"_word: return dwarf::kConst;
    case "DW_TAG_friend"_word: return dwarf::kFriend;
    case "DW_TAG_template_value_parameter"_word: return dwarf::kTemplateValue;
    case "DW_TAG_variant_part"_word: return dwarf::kVariantPart;
    case "DW_TAG_variable"_word: return dwarf::kVariable;
    case "DW_TAG_volatile_type"_word: return dwarf::kVolatile;
    case "DW_TAG_restrict_type"_word: return dwarf::kRestrict;
    case "DW_TAG_imported_module"_word: return dwarf::kImportedModule;
    case "DW_TAG_unspecified_type"_word: return dwarf::kUnspecifiedType;
    case "DW_TAG_rvalue_reference_type"_word: return dwarf::kRvalueReference;
    case "DW_TAG_template_alias"_word: return dwarf::kTemplateAlias;
    case "DW_TAG_atomic_type"_word: return dwarf::kAtomic;
    case "DW_TAG_GNU_template_template_param"_word: return dwarf::kTemplateTemplate;
    case "DW_TAG_GNU_template_parameter_pack"_word: return dwarf::kTemplatePack;

    case "DW_ATE_boolean"_word: return dwarf::kBoolean;
    case "DW_ATE_complex_float"_word: return dwarf::kComplex;
    case "DW_ATE_float"_word: return dwarf::kFloat;
    case "DW_ATE_signed"_word: return dwarf::kSigned;
    case "DW_ATE_signed_char"_word: return dwarf::kSignedCharacter;
    case "DW_ATE_unsigned"_word: return dwarf::kUnsigned;
    case "DW_ATE_unsigned_char"_word: return dwarf::kUnsignedCharacter;
    case "DW_ATE_UTF"_word: return dwarf::kUnicode;
    case "DW_ATE_address"_word: return 0x01;
    case "DW_ATE_signed_fixed"_word: return 0x0D;
    case "DW_ATE_unsigned_fixed"_word: return 0x0E;
    case "DW_ATE_lo_user"_word: return 0x80;

    case "DW_OP_deref"_word: return dwarf::kOpLoad;
    case "DW_OP_deref_size"_word: return dwarf::kOpLoadBytes;
    case "DW_OP_constu"_word: return dwarf::kOpUnsigned;
    case "DW_OP_consts"_word: return dwarf::kOpSigned;
    case "DW_OP_and"_word: return dwarf::kOpAnd;
    case "DW_OP_div"_word: return dwarf::kOpDivide;
    case "DW_OP_minus"_word: return dwarf::kOpSubtract;
    case "DW_OP_mul"_word: return dwarf::kOpMultiply;
    case "DW_OP_neg"_word: return dwarf::kOpNegate;
    case "DW_OP_not"_word: return dwarf::kOpNot;
    case "DW_OP_or"_word: return dwarf::kOpOr;
    case "DW_OP_plus"_word: return dwarf::kOpAdd;
    case "DW_OP_plus_uconst"_word: return dwarf::kOpAddUnsigned;
    case "DW_OP_shl"_word: return dwarf::kOpShiftLeft;
    case "DW_OP_shr"_word: return dwarf::kOpShiftRight;
    case "DW_OP_shra"_word: return dwarf::kOpShiftRightSigned;
    case "DW_OP_xor"_word: return dwarf::kOpXor;
    case "DW_OP_stack_value"_word: return dwarf::kOpStackValue;
    case "DW_OP_LLVM_fragment"_word: return dwarf::kOpFragment;
    case "DW_OP_LLVM_convert"_word: return dwarf::kOpConvert;

    case "DIFlagPrivate"_word: return Metadata::kPrivate;
    case "DIFlagProtected"_word: return Metadata::kProtected;
    case "DIFlagPublic"_word: return Metadata::kPublic;
    case "DIFlagFwdDecl"_word: return Metadata::kForwardDeclaration;
    case "DIFlagVirtual"_word: return Metadata::kVirtualBase;
    case "DIFlagArtificial"_word: return Metadata::kArtificial;
    case "DIFlagExplicit"_word: return Metadata::kExplicit;
    case "DIFlagPrototyped"_word: return Metadata::kPrototyped;
    case "DIFlagVector"_word: return Metadata::kVector;
    case "DIFlagStaticMember"_word: return Metadata::kStaticMember;
    case "DIFlagLValueReference"_word: return Metadata::kForLvalues;
    case "DIFlagRValueReference"_word: return Metadata::kForRvalues;
    case "DIFlagExportSymbols"_word: return Metadata::kAnonymousMember;
    case "DIFlagBitField"_word: return Metadata::kBitField;
    case "DIFlagNoReturn"_word: return Metadata::kNoReturn;
    case "DIFlagTypePassByValue"_word: return Metadata::kPassedByValue;
    case "DIFlagTypePassByReference"_word: return Metadata::kPassedByReference;
    case "DIFlagEnumClass"_word: return Metadata::kScopedEnumeration;
    case "DISPFlagVirtual"_word: return Metadata::kVirtual;
    case "DISPFlagPureVirtual"_word: return Metadata::kPureVirtual;
    case "DISPFlagLocalToUnit"_word: return Metadata::kLocalToUnit;
    case "DISPFlagDefinition"_word: return Metadata::kDefinition;
    case "DISPFlagDeleted"_word: return Metadata::kDeleted;

    case "DW_LANG_C89"_word: return 0x01;
    case "DW_LANG_C"_word: return 0x02;
    case "DW_LANG_C_plus_plus"_word: return 0x04;
    case "DW_LANG_C99"_word: return 0x0C;
    case "DW_LANG_ObjC"_word: return 0x10;
    case "DW_LANG_D"_word: return 0x13;
    case "DW_LANG_OpenCL"_word: return 0x15;
    case "DW_LANG_Go"_word: return 0x16;
    case "DW_LANG_C_plus_plus_03"_word: return 0x19;
    case "DW_LANG_C_plus_plus_11"_word: return 0x1A;
    case "DW_LANG_Rust"_word: return 0x1C;
    case "DW_LANG_C11"_word: return 0x1D;
    case "DW_LANG_Swift"_word: return 0x1E;
    case "DW_LANG_C_plus_plus_14"_word: return 0x21;
    case "DW_LANG_Zig"_word: return 0x27;
    case "DW_LANG_C_plus_plus_17"_word: return 0x2A;
    case "DW_LANG_C_plus_plus_20"_word: return 0x2B;
    case "DW_LANG_C17"_word: return 0x2C;
    default: return 0;
  }
}

}  // namespace cg::reading
