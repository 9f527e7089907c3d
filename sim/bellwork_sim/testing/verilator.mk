# Read before the makefile that Verilator writes. Benches are short, so compile time is what counts.

# This machine's tools, in place of those that built Verilator.
override CXX := c++
override LINK := c++
override AR := ar
override PYTHON3 := $(PYTHON)

# One unoptimised translation unit, cocotb's main program included: the headers are parsed once.
override OPT_FAST := -O0
override OPT_GLOBAL := -O0
override VM_PARALLEL_BUILDS := 0
override VM_FAST = $(VM_CLASSES_FAST) $(VM_SUPPORT_FAST) $(VM_USER_CLASSES)
override VK_USER_OBJS :=

ifneq ($(RUNTIME),)
override VK_GLOBAL_OBJS :=
USER_LDLIBS := $(RUNTIME)
endif
