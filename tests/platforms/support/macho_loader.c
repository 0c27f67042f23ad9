// Links the Mach-O objects that it is given, and runs them. Like Apple's linker, it cuts each section at its symbols
// and moves the pieces apart, so a distance that an object takes for granted is wrong here too.
#include "loader.h"

// Darwin's helpers take floats in core registers.
ROUTINE("darwin__fixsfdi", "b __aeabi_f2lz");
ROUTINE("darwin__fixdfdi", "b __aeabi_d2lz");
ROUTINE("darwin__fixunssfdi", "b __aeabi_f2ulz");
ROUTINE("darwin__fixunsdfdi", "b __aeabi_d2ulz");
ROUTINE("darwin__floatdisf", "b __aeabi_l2f");
ROUTINE("darwin__floatdidf", "b __aeabi_l2d");
ROUTINE("darwin__floatundisf", "b __aeabi_ul2f");
ROUTINE("darwin__floatundidf", "b __aeabi_ul2d");
__attribute__((pcs("aapcs"))) float darwinfmaxf(float a, float b) { return __builtin_fmaxf(a, b); }
__attribute__((pcs("aapcs"))) double darwinfmax(double a, double b) { return __builtin_fmax(a, b); }
// A descriptor's function may change only r0.
ROUTINE("_tlv_bootstrap",
        "push {r1-r3, r9, r12, lr}; vpush {d0-d7}; bl threadAddress; vpop {d0-d7}; pop {r1-r3, r9, r12, pc}");
// Darwin's functions change r9.
ROUTINE("callDarwin", "push {r9, lr}; blx r1; pop {r9, pc}");
int callDarwin(int argument, uint32_t function);

// Only llc's code calls this.
void memset_pattern16(char* to, const char* pattern, size_t size) {
  for (size_t i = 0; i < size; ++i) to[i] = pattern[i % 16];
}

typedef struct {
  char name[16], segment[16];
  uint32_t address, size, offset, alignment, relocations, relocationCount, flags, firstIndirect, unused;
} Section;
typedef struct {
  uint32_t name;
  uint8_t type, section;
  uint16_t flags;
  uint32_t value;
} Symbol;
typedef struct {
  const Section* section;
  uint32_t start, end, moved;
} Piece;
typedef struct {
  uint8_t* file;
  Section* sections;
  Symbol* symbols;
  uint32_t sectionCount, symbolCount, pieceCount;
  const char* strings;
  const uint32_t* indirect;
  Piece* pieces;
} Object;
typedef struct {
  uint32_t offset, type, length, isScattered, isByName, target;
} Relocation;

enum { kExternal = 1, kThumb = 0x8, kWeakReference = 0x40, kWeakDefinition = 0x80, kInner = 0x200 };
enum { kZeros = 1, kPointers = 6, kConstructors = 9, kThreadZeros = 0x12, kThreadPointers = 0x14 };
enum { kWord, kPair, kDifference, kLocalDifference, kArmBranch = 5, kThumbBranch, kHalf = 8, kHalfDifference };
enum { kImageBytes = 8 << 20 };

static Object objects[8];
static int objectCount;
static uint8_t* image;
static uint32_t used;

static uint32_t reserve(uint32_t bytes, uint32_t alignment, uint32_t remainder) {
  used = (used + alignment - 1) / alignment * alignment + remainder + bytes;
  REQUIRE(used <= kImageBytes, "the program is too large\n");
  return (uint32_t)image + used - bytes;
}

// Each thread has a copy of the whole image, in which it uses only its variables.
uint32_t threadAddress(const uint32_t* descriptor) {
  static __thread volatile uint8_t* copy;
  if (!copy) {
    copy = allocate(0, kImageBytes, PROT_READ | PROT_WRITE);
    for (uint32_t i = 0; i < used; ++i) copy[i] = image[i];
  }
  return (uint32_t)copy + descriptor[2] - (uint32_t)image;
}

static int enter(uint32_t function, int argument) { return callDarwin(argument, function); }

static void cut(Object* object, const Section* section) {
  for (uint32_t end = section->address + section->size; end > section->address;) {
    uint32_t start = section->address;
    for (const Symbol* symbol = object->symbols; symbol < object->symbols + object->symbolCount; ++symbol) {
      const int isHere = symbol->section == section - object->sections + 1 && !(symbol->flags & kInner);
      if (isHere && symbol->value > start && symbol->value < end) start = symbol->value;
    }
    const uint32_t alignment = 1 << section->alignment;
    const uint32_t moved = reserve(end - start + 4, alignment, start % alignment);
    if ((uint8_t)section->flags != kZeros && (uint8_t)section->flags != kThreadZeros)
      memcpy((void*)moved, object->file + section->offset + start - section->address, end - start);
    object->pieces[object->pieceCount++] = (Piece){section, start, end, moved};
    end = start;
  }
}

static void load(Object* object, const char* path) {
  uint8_t* file = object->file = readFile(path);
  const uint32_t* header = (uint32_t*)file;
  REQUIRE(header[0] == 0xFEEDFACE && header[1] == 12 && (header[6] & 0x2000), "%s is not an object for ARM\n", path);
  uint32_t* command = (uint32_t*)file + 7;
  for (uint32_t i = 0; i < header[4]; ++i, command += command[1] / 4) {
    if (command[0] == 0x1) object->sections = (Section*)(command + 14), object->sectionCount = command[12];
    if (command[0] == 0xB) object->indirect = (uint32_t*)(file + command[14]);
    if (command[0] != 0x2) continue;
    object->symbols = (Symbol*)(file + command[2]), object->symbolCount = command[3];
    object->strings = (char*)file + command[4];
  }
  object->pieces = calloc(object->symbolCount + object->sectionCount, sizeof(Piece));
  for (uint32_t i = 0; i < object->sectionCount; ++i) cut(object, &object->sections[i]);
}

static uint32_t moved(const Object* object, uint32_t address) {
  const Piece* piece = object->pieces;
  while (piece < object->pieces + object->pieceCount && (address < piece->start || address >= piece->end)) ++piece;
  REQUIRE(piece < object->pieces + object->pieceCount, "nothing is at %#x\n", address);
  return piece->moved + address - piece->start;
}

static uint32_t definedAt(const Object* object, const Symbol* symbol) {
  return moved(object, symbol->value) | (symbol->flags & kThumb ? 1 : 0);
}

static uint32_t find(const char* name) {
  static struct {
    const char* name;
    uint32_t address;
  } commons[16];
  uint32_t weak = 0, commonBytes = 0, commonAlignment = 1;
  for (const Object* object = objects; object < objects + objectCount; ++object) {
    for (const Symbol* symbol = object->symbols; symbol < object->symbols + object->symbolCount; ++symbol) {
      if (!(symbol->type & kExternal) || strcmp(object->strings + symbol->name, name)) continue;
      if (symbol->section && !(symbol->flags & kWeakDefinition)) return definedAt(object, symbol);
      if (symbol->section && !weak) weak = definedAt(object, symbol);
      if (!symbol->section && symbol->value > commonBytes)
        commonBytes = symbol->value, commonAlignment = 1 << (symbol->flags >> 8 & 15);
    }
  }
  if (weak) return weak;
  for (unsigned i = 0; commonBytes && i < COUNT(commons); ++i) {
    if (!commons[i].name) commons[i].name = name, commons[i].address = reserve(commonBytes, commonAlignment, 0);
    if (!strcmp(commons[i].name, name)) return commons[i].address;
  }
  if (name[0] != '_') return 0;
  char adapted[strlen(name) + sizeof "darwin"];
  void* adapter = dlsym(RTLD_DEFAULT, strcat(strcpy(adapted, "darwin"), name + 1));
  return (uint32_t)(adapter ? adapter : dlsym(RTLD_DEFAULT, name + 1));
}

static uint32_t resolve(const Object* object, uint32_t index) {
  const Symbol* symbol = &object->symbols[index];
  if (!(symbol->type & kExternal)) return definedAt(object, symbol);
  const uint32_t address = find(object->strings + symbol->name);
  REQUIRE(address || (symbol->flags & kWeakReference), "%s is not defined\n", object->strings + symbol->name);
  return address;
}

// With the bit for Thumb, if a function in that mode starts there.
static uint32_t entryAt(const Object* object, uint32_t address) {
  for (const Symbol* symbol = object->symbols; symbol < object->symbols + object->symbolCount; ++symbol) {
    if (symbol->section && symbol->value == address) return definedAt(object, symbol);
  }
  return moved(object, address);
}

static Relocation decode(const uint32_t* words) {
  if (words[0] >> 31) return (Relocation){words[0] & 0xFFFFFF, words[0] >> 24 & 15, words[0] >> 28 & 3, 1, 0, words[1]};
  return (Relocation){words[0], words[1] >> 28, words[1] >> 25 & 3, 0, words[1] >> 27 & 1, words[1] & 0xFFFFFF};
}

// What a value in the object becomes.
static uint32_t adjust(const Object* object, Relocation entry, Relocation pair, uint32_t value) {
  // The bit for Thumb may be in the value already.
  if (entry.isByName)
    return (object->symbols[entry.target].flags & kThumb ? value & ~1 : value) + resolve(object, entry.target);
  if (!entry.isScattered) {
    const Section* section = &object->sections[entry.target - 1];
    REQUIRE(value - section->address < section->size, "%#x is not in %.16s\n", value, section->name);
    return entryAt(object, value);
  }
  const uint32_t target = entryAt(object, entry.target), isThumb = target - moved(object, entry.target);
  value = (value & ~isThumb) + target - entry.target;
  return entry.type == kWord ? value : value - (moved(object, pair.target) - pair.target);
}

// Every branch goes by way of a jump that reaches anywhere, in either mode.
static void relocateBranch(const Object* object, Relocation entry, uint32_t address, uint32_t place) {
  uint32_t word;
  memcpy(&word, (void*)place, 4);
  const int isThumb = entry.type == kThumbBranch;
  const uint32_t sign = word >> 10 & 1;
  const uint32_t scrambled = sign << 24 | (~(word >> 29) & 1 ^ sign) << 23 | (~(word >> 27) & 1 ^ sign) << 22 |
                             (word & 0x3FF) << 12 | (word >> 16 & 0x7FF) << 1;
  const uint32_t target =
      isThumb ? address + 4 + ((int32_t)(scrambled << 7) >> 7) : address + 8 + ((int32_t)(word << 8) >> 6);
  uint32_t* jump = (uint32_t*)reserve(8, 4, 0);
  jump[0] = isThumb ? 0xF000F8DF : 0xE51FF004;
  jump[1] = entry.isByName ? target + resolve(object, entry.target) : entryAt(object, target);
  const uint32_t ahead = (uint32_t)jump - place - (isThumb ? 4 : 8);
  word = isThumb ? (word & 0xD000F800) | ahead >> 12 & 0x3FF | (ahead >> 1 & 0x7FF) << 16 | (~ahead >> 22 & 1) << 27 |
                       1 << 29
                 : (word & 0xFF000000) | ahead >> 2;
  memcpy((void*)place, &word, 4);
}

static uint32_t relocateHalf(const Object* object, Relocation entry, Relocation pair, uint32_t word) {
  const int isHigh = entry.length & 1, isThumb = entry.length & 2;
  uint32_t half = isThumb ? (word & 15) << 12 | (word >> 10 & 1) << 11 | (word >> 28 & 7) << 8 | (word >> 16 & 0xFF)
                          : (word >> 16 & 15) << 12 | (word & 0xFFF);
  const uint32_t value = adjust(object, entry, pair, isHigh ? half << 16 | pair.offset : pair.offset << 16 | half);
  half = isHigh ? value >> 16 : value & 0xFFFF;
  if (!isThumb) return (word & 0xFFF0F000) | half >> 12 << 16 | (half & 0xFFF);
  return (word & 0x8F00FBF0) | half >> 12 | (half >> 11 & 1) << 10 | (half >> 8 & 7) << 28 | (half & 0xFF) << 16;
}

static void relocate(const Object* object, const Section* section) {
  const uint32_t* words = (uint32_t*)(object->file + section->relocations);
  for (uint32_t i = 0; i < section->relocationCount; ++i) {
    const Relocation entry = decode(words + 2 * i);
    const uint32_t address = section->address + entry.offset, place = moved(object, address);
    if (entry.type == kArmBranch || entry.type == kThumbBranch) {
      relocateBranch(object, entry, address, place);
      continue;
    }
    const Relocation pair = entry.type == kWord ? entry : decode(words + 2 * ++i);
    REQUIRE(entry.type == kWord || pair.type == kPair, "a relocation of type %u has no pair\n", entry.type);
    uint32_t word;
    memcpy(&word, (void*)place, 4);
    word = entry.type >= kHalf ? relocateHalf(object, entry, pair, word) : adjust(object, entry, pair, word);
    memcpy((void*)place, &word, 4);
  }
  if ((uint8_t)section->flags != kPointers && (uint8_t)section->flags != kThreadPointers) return;
  for (uint32_t i = 0; i < section->size / 4; ++i)
    *(uint32_t*)moved(object, section->address + 4 * i) = resolve(object, object->indirect[section->firstIndirect + i]);
}

static void construct(const Object* object, const Section* section) {
  if ((uint8_t)section->flags != kConstructors && strcmp(section->name, "__constructor")) return;
  for (uint32_t at = 0; at < section->size; at += 4) enter(*(uint32_t*)moved(object, section->address + at), 0);
}

static void forEachSection(void (*visit)(const Object*, const Section*)) {
  for (const Object* object = objects; object < objects + objectCount; ++object) {
    for (uint32_t i = 0; i < object->sectionCount; ++i) visit(object, &object->sections[i]);
  }
}

int main(int count, char** paths) {
  REQUIRE(count - 1 <= (int)COUNT(objects), "there are too many objects\n");
  image = allocate(0, kImageBytes, PROT_READ | PROT_WRITE | PROT_EXEC);
  for (int i = 1; i < count; ++i) load(&objects[objectCount++], paths[i]);
  forEachSection(relocate);
  __builtin___clear_cache(image, image + used);
  forEachSection(construct);
  return enter(find("_main"), 0);
}
