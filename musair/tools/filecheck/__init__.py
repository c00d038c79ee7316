"""FileCheck for machines that lack LLVM's: it gives LLVM's verdict, or refuses to give one."""
