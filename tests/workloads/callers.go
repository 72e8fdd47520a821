// Prints what runtime.CallersFrames says of its own code, as tests/symbols/symbolize spells it.
// A line is an address, a space and frames. With an argument it lists calls from inlined code, with
// all their frames; without, addresses all over the program, with their innermost.
package main

import (
	"os"
	"runtime"
	"strconv"
	"unsafe"
)

var out []byte
var bias = loadBias()

func words(path string) *[64]uintptr {
	var content [64]uintptr
	file, _ := os.Open(path)
	file.Read((*[512]byte)(unsafe.Pointer(&content))[:])
	return &content
}

func loadBias() uintptr {
	const atEntry, entryInHeader = 9, 3
	vector := words("/proc/self/auxv")
	i := 0
	for vector[i] != atEntry {
		i += 2
	}
	return vector[i+1] - words("/proc/self/exe")[entryInHeader]
}

func spell(frame runtime.Frame) string {
	name := []byte(frame.Function)
	for i := range name {
		if name[i] == ';' {
			name[i] = ':'
		}
	}
	return string(name) + "\t" + frame.File + ":" + strconv.Itoa(frame.Line)
}

func add(pc uintptr, frames string) {
	out = append(out, strconv.FormatUint(uint64(pc-bias), 16)+" "+frames+"\n"...)
}

//go:noinline
func addCaller() {
	pcs := make([]uintptr, 16)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	frame, _ := frames.Next()
	text := spell(frame)
	for frame.Func == nil {
		frame, _ = frames.Next()
		text = spell(frame) + ";" + text
	}
	add(pcs[0]-1, text)
}

type shelf struct{}

func (shelf) inner() { addCaller() }
func middle()        { shelf{}.inner() }
func outer()         { middle() }

func addEverywhere() {
	pc, _, _, _ := runtime.Caller(0)
	for runtime.FuncForPC(pc-64) != nil {
		pc -= 64
	}
	for ; runtime.FuncForPC(pc) != nil; pc += 97 {
		// The runtime looks for the function by a return address, which must lie in the same one.
		if next := runtime.FuncForPC(pc + 1); next == nil || next.Entry() != runtime.FuncForPC(pc).Entry() {
			continue
		}
		if frame, _ := runtime.CallersFrames([]uintptr{pc + 1}).Next(); frame.Line > 0 && frame.Function != "" {
			add(pc, spell(frame))
		}
	}
}

func main() {
	if len(os.Args) > 1 {
		addCaller()
		middle()
		outer()
	} else {
		addEverywhere()
	}
	os.Stdout.Write(out)
}
