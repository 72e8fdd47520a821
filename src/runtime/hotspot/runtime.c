/* HotSpot, the Java virtual machine. A perf map names its code. */
#include "runtime/runtime.h"

const struct runtime hotspot_runtime = {
    .jit_advice =
        (const struct jit_advice[]){
            { "java", "it keeps no frame pointers; run Java with -XX:+PreserveFramePointer",
              "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
              "'jcmd PID Compiler.perfmap' before the recording ends" },
            { 0 },
        },
};
