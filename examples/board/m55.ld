/* The tightly coupled memories of Arm's MPS3 AN547. */
MEMORY {
    ITCM (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    DTCM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
}

SECTIONS {
    .text : { LONG(ORIGIN(DTCM) + LENGTH(DTCM)) KEEP(*(.vectors)) *(.text* .rodata*) } > ITCM
    .data : { *(.data*) } > DTCM
    .bss : { *(.bss*) } > DTCM
    /DISCARD/ : { *(.ARM.exidx*) }
}
