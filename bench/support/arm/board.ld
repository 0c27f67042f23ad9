/* QEMU loads every section in place. The linker's command line places the vectors and 16 MiB of RAM. */
SECTIONS {
  .vectors VECTORS : { *(.vectors) }
  .text RAM : { *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  .ARM.exidx : { *(.ARM.exidx .ARM.exidx.*) }
  .data ALIGN(4096) : { *(.data .data.*) }
  .bss : { *(.bss .bss.* COMMON) }
  heap_start = ALIGN(8);
  heap_end = RAM + 0xc00000;
  stack_top = RAM + 0x1000000;
}
