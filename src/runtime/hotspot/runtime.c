/* HotSpot, the Java virtual machine. A perf map names its code. */
#include "runtime/runtime.h"
#include "runtime/hotspot/frames.h"

/* Its code is never emulated: adapters move a caller's stack pointer behind that caller's back. */
static bool generates_code(const struct binary *binary)
{
    return strstr(binary_path(binary), "/libjvm.so");
}

const struct runtime hotspot_runtime = {
    .unwind = { .generates_code = generates_code,
                .trusts_frame_pointer = hotspot_trusts_frame_pointer },
    .jit_advice =
        (const struct jit_advice[]){
            { "java", "it keeps no frame pointers; run Java with -XX:+PreserveFramePointer",
              "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
              "'jcmd PID Compiler.perfmap' before the recording ends" },
            { 0 },
        },
};
