# The tests that run again at each instruction set, and those quick enough to run under emulation.
kernel_tests=(tests/test_kernels.py)
emulated_tests=(tests/test_kernels.py)
