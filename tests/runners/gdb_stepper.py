"""Runs inside gdb: goes through `main` one instruction at a time, and prints what it sees as one line of JSON.

It keeps a stack of calls of its own, and holds gdb's unwinding against that at every instruction.
"""

import json
from collections import defaultdict

import gdb

PRESERVED = ["sp", *(f"r{number}" for number in range(4, 12)), "d8", "d9"]


def registers(frame):
    return [str(frame.read_register(name)) for name in PRESERVED]


def scalars(name, value):
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        for field in kind.fields():
            yield from scalars(f"{name}.{field.name}", value[field])
    elif kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_BOOL) and not name.startswith("_"):
        yield name, None if value.is_optimized_out else str(value)


def variables(frame):
    block = frame.block()
    while True:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument:
                yield from scalars(f"{frame.name()}:{symbol.name}", symbol.value(frame))
        if block.function:
            return
        block = block.superblock


def main():
    gdb.execute("set backtrace past-main on")
    gdb.execute("break *main")
    gdb.execute("continue")
    report = {"steps": 0, "wrong": [], "stopped": [], "shown": 0, "missing": 0}
    values = defaultdict(set)
    calls, last = [], "bl"
    while True:
        frame = gdb.newest_frame()
        pc = frame.pc()
        if last in ("bl", "blx"):
            calls.append((int(frame.read_register("lr")) & 0xFFFFFFFE, registers(frame)))
        elif pc == calls[-1][0]:
            calls.pop()
        if not calls:
            break
        last = frame.architecture().disassemble(pc)[0]["asm"].split()[0]
        frames = [frame]
        while frames[-1].type() == gdb.INLINE_FRAME:
            frames.append(frames[-1].older())
        caller = frames[-1].older()
        place = f"{frames[-1].name()} {pc:#x} {last}"
        if not caller:
            report["stopped"].append(place)
        elif (caller.pc(), registers(caller)) != calls[-1]:
            report["wrong"].append(place)
        for each in frames + ([caller] if caller and len(calls) > 1 else []):
            for name, value in variables(each):
                report["missing" if value is None else "shown"] += 1
                values[name].add(value)
        report["steps"] += 1
        gdb.execute("stepi", to_string=True)
    report["values"] = {name: sorted(seen - {None}) for name, seen in values.items()}
    print("REPORT", json.dumps(report))


main()
