#include "read/text/numbers.h"

#include <charconv>
#include <optional>

namespace cg::reading {
namespace {

std::optional<u64> parseHexadecimal(std::string_view digits) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, 16);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

/// Text writes floats of every width as doubles, in decimal or as their encoding.
std::optional<u64> parseDouble(std::string_view text) {
  if (text.starts_with("0x")) return parseHexadecimal(text.substr(2));
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin() + text.starts_with('+'), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(std::bit_cast<u64>(value)) : std::nullopt;
}

/// Re-encodes a double in a narrower format, if no bit is lost. A conversion by the host would quieten NaNs.
std::optional<u64> narrow(u64 wide, Type format) {
  const u32 exponentBits = format == Type::floating(16) ? 5 : 8;
  const u32 fractionBits = format.bits() - 1 - exponentBits;
  const u64 sign = wide >> 63 << (format.bits() - 1);
  if (wide << 1 == 0) return sign;

  const auto infinite = static_cast<i64>(lowMask(exponentBits));
  i64 exponent = static_cast<i64>(zeroExtend(wide >> 52, 11));
  u64 fraction = zeroExtend(wide, 52);
  i64 dropped = 52 - fractionBits;
  if (exponent == 0x7FF) {
    exponent = infinite;
  } else {
    exponent += infinite / 2 - 1023;
    if (exponent >= infinite) return std::nullopt;
  }
  if (exponent <= 0) {  // Subnormal: the hidden bit comes into view.
    fraction |= u64{1} << 52;
    dropped += 1 - std::exchange(exponent, 0);
  }
  if (zeroExtend(fraction, dropped) != 0) return std::nullopt;
  return sign | static_cast<u64>(exponent) << fractionBits | fraction >> dropped;
}

}  // namespace

void setWideInteger(Constant& constant, std::string_view text, Arena& arena) {
  const std::span<u64> words = arena.array<u64>(wordCount(constant.type->lowered));
  const auto multiplyAndAdd = [&](u64 factor, u64 carry) {
    for (u64& word : words) {
      const u64 low = zeroExtend(word, 32) * factor + carry;
      const u64 high = (word >> 32) * factor + (low >> 32);
      word = high << 32 | zeroExtend(low, 32);
      carry = high >> 32;
    }
  };
  for (const char digit : text.substr(text.find_first_not_of("+-"))) multiplyAndAdd(10, digit - '0');
  if (text.front() == '-') {
    for (u64& word : words) word = ~word;
    multiplyAndAdd(1, 1);
  }
  constant.setWords(words);
}

bool setFloat(Constant& constant, std::string_view text, Arena& arena) {
  const Type format = constant.type->lowered;
  if (format.bits() == 128) {
    // "0xL", then the low word and the high word.
    if (!text.starts_with("0xL") || text.size() != 35) return false;
    const std::optional<u64> low = parseHexadecimal(text.substr(3, 16));
    const std::optional<u64> high = parseHexadecimal(text.substr(19));
    if (low && high) constant.setWords(arena.copy(std::span<const u64>(std::array{*low, *high})));
    return low && high;
  }
  std::optional<u64> bits;
  if (format.bits() == 16 && text.starts_with(format == Type::brainFloat() ? "0xR" : "0xH") && text.size() == 7) {
    bits = parseHexadecimal(text.substr(3));
  } else {
    bits = parseDouble(text);
    if (bits && format.bits() < 64) bits = narrow(*bits, format);
  }
  if (bits) constant.setNumber(*bits);
  return bits.has_value();
}

}  // namespace cg::reading
