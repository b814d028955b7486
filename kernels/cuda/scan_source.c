/* The scan kernels' source, for NVRTC. The assembler finds the files on the include path. */
__asm__(".pushsection .rodata\n"
        ".global scan_source\n"
        ".hidden scan_source\n"
        "scan_source:\n"
        ".incbin \"kernels/cuda/tuning.h\"\n"
        ".incbin \"kernels/cuda/scan_job.h\"\n"
        ".incbin \"kernels/cuda/ptx.cuh\"\n"
        ".incbin \"kernels/cuda/arithmetic.cuh\"\n"
        ".incbin \"kernels/cuda/pairwise.cuh\"\n"
        ".incbin \"kernels/cuda/scan.cuh\"\n"
        ".byte 0\n"
        ".popsection");
