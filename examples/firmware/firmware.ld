/* QEMU loads every section in place, so nothing is copied at start-up. BASE is where the board has its vectors. */
SECTIONS {
  .text BASE : { KEEP(*(.vectors)) *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  .data BASE + 0x20000000 : { *(.data .data.*) *(.bss .bss.*) }
  stack_top = BASE + 0x20004000;
  /DISCARD/ : { *(.ARM.exidx*) }
}
