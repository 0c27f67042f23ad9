"""Checks a Windows image's unwind data, as llvm-readobj decodes it, against its instructions."""

import re

from toolchain import Failure, run

NOTHING = ("nothing",)


def registers(text):
    """The return address counts as lr, wherever it is popped to."""
    names = set()
    for item in text.replace("pc", "lr").split(", "):
        first, _, last = item.partition("-")
        names |= {f"{first[0]}{n}" for n in range(int(first[1:]), int(last[1:]) + 1)} if last else {first}
    return frozenset(names)


def effect(text):
    """What an instruction, or the one that a code stands for, does to the stack."""
    text = re.sub(r"\s+", " ", text.partition("@")[0]).strip()
    if found := re.fullmatch(r"v?(push|pop)(?:\.w)? \{(.*)\}", text):
        return found[1], registers(found[2])
    if found := re.fullmatch(r"str (\w+), \[sp, #-4\]!|ldr (\w+), \[sp\], #4", text):
        return "push" if found[1] else "pop", registers(found[1] or found[2])
    if found := re.fullmatch(r"(add|sub)(?:\.?w)? sp, (?:sp, )?#(?:\((\d+) \* 4\)|(\d+))", text):
        return found[1], int(found[3] or 4 * int(found[2]))
    if re.match(r"(add|sub|mov)\S* sp,", text) or text == "mov r11, sp":
        return (text,)
    return NOTHING


def disassemble(image):
    """Each instruction's length and text, by its address."""
    listing = run("llvm-objdump-22", "-d", "--no-print-imm-hex", "--mcpu=cortex-a15", image)
    lines = re.findall(r"^\s*([0-9a-f]+): ([0-9a-f]{4}(?: [0-9a-f]{4})?)\s+(.*)$", listing, re.M)
    loads = re.findall(r"\bv?ldr\S*\s+(\w)\w+, \[pc.*@ 0x(\w+)", listing)
    literals = {int(address, 16) + at for bank, address in loads for at in range(8 if bank == "d" else 4)}
    code = {int(address, 16): (4 if " " in bits else 2, text) for address, bits, text in lines}
    return {address: instruction for address, instruction in code.items() if address not in literals}


def codes_in(text):
    """The length and the text of the instruction that each code stands for."""
    codes = re.findall(r"^\s*0x(\w\w)[ x0-9a-f]*; (.*)$", text, re.M)
    short = (*range(0x80), *range(0xC0, 0xD8), 0xEC, 0xED, 0xF7, 0xF8, 0xFB, 0xFD)
    return [(2 if int(first, 16) in short else 4, meaning) for first, meaning in codes]


def follow(code, address, codes):
    """Returns the addresses of the instructions that the codes describe."""
    covered, words = [], 0
    for length, meaning in codes:
        actual_length, text = code[address]
        actual = effect(text)
        if found := re.match(r"mov([wt])\s+r4, #(\d+)", text):
            words |= int(found[2]) << (16 if found[1] == "t" else 0)
        if actual == ("sub.w sp, sp, r4",):
            actual = "sub", 4 * words
        if actual == ("mov r11, sp",) and meaning == "nop":
            actual = NOTHING
        if (actual_length, actual) != (length, effect(meaning)):
            raise Failure(f"at {address:#x}, the code for `{meaning}` does not describe `{text}`")
        covered.append(address)
        address += length
    return covered


def stack_bytes(codes):
    total = 0
    for kind, *operand in (effect(meaning) for _, meaning in codes):
        if kind in ("push", "pop"):
            total += sum(8 if name.startswith("d") else 4 for name in operand[0])
        total += operand[0] if kind in ("add", "sub") else 0
    return total


def check_function(code, record):
    """Returns the addresses at which the stack pointer may change."""
    start = int(re.search(r"Function: .*?0x(\w+)", record)[1], 16) & ~1
    end = start + int(re.search(r"FunctionLength: (\d+)", record)[1])
    if "ExceptionRecord" not in record:  # Only llc packs a record into its entry.
        return range(start, end)
    opening = re.search(r"Prologue \[(.*?)\n\s*\]", record, re.S)[1]
    # The code that ends it may also stand for the branch that ends an epilogue.
    prologue = [code for code in codes_in(opening) if not code[1].startswith("b")]
    covered = follow(code, start, reversed(prologue))
    if "EpiloguePacked: Yes" in record:
        # With no codes of its own, it shares the prologue's.
        own = re.search(r"Epilogue \[(.*?)\n\s*\]", record, re.S)
        mirrored = opening.replace("push", "pop").replace("sub", "add").replace("r11, sp", "sp, r11")
        last = own[1] if own else mirrored
        epilogues = [(end - sum(length for length, _ in codes_in(last)), last)]
    else:
        scopes = re.findall(r"StartOffset: (\d+).*?Opcodes \[(.*?)\n\s*\]", record, re.S)
        epilogues = [(start + 2 * int(halves), codes) for halves, codes in scopes]
    for address, codes in epilogues:
        covered += follow(code, address, codes_in(codes))
        if stack_bytes(codes_in(codes)) != stack_bytes(prologue):
            raise Failure(f"the epilogue at {address:#x} does not undo the prologue")
        if not re.match(r"bx?\b|(pop|ldr).*\bpc\b", code[covered[-1]][1]):
            raise Failure(f"the epilogue at {address:#x} does not leave its function")
    if prologue[0][1] != "mov r11, sp":
        return covered
    return covered + [at for at in range(start, end, 2) if at in code and re.match(r"(mov|sub)\S*\s+sp,", code[at][1])]


def check_unwind_data(image):
    code = disassemble(image)
    records = run("llvm-readobj-22", "--unwind", image).split("RuntimeFunction {")[1:]
    covered = {address for record in records for address in check_function(code, record)}
    for address, (_, text) in code.items():
        # The last is __builtin_longjmp's, which leaves the frame for good.
        if effect(text) not in (NOTHING, ("mov r11, sp",), ("mov sp, r2",)) and address not in covered:
            raise Failure(f"no unwind code describes `{text}` at {address:#x}")
