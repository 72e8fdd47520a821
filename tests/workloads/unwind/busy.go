// Keeps Go's runtime busy: collection, stack growth, the scheduler, the vDSO, signals and panics.
package main

import (
	"os"
	"sort"
	"strconv"
	"syscall"
	"time"
)

var kept [][]byte
var total int

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func inlinedSum(n int) int {
	sum := 0
	for i := 0; i < n; i++ {
		sum += i ^ sum
	}
	return sum
}

//go:noinline
func compute() {
	total += inlinedSum(2000000)
}

//go:noinline
func allocate() {
	kept = nil
	for i := 0; i < 40; i++ {
		kept = append(kept, make([]byte, 40000+i))
	}
	numbers := map[int]string{}
	for i := 0; i < 2000; i++ {
		numbers[i] = strconv.Itoa(i)
	}
	sort.Slice(kept, func(a, b int) bool { return len(kept[a]) > len(kept[b]) })
}

//go:noinline
func grow(depth int) int {
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + 1
}

//go:noinline
func converse() {
	numbers := make(chan int)
	go func() {
		for i := grow(2000); i > 0; i-- {
			numbers <- i
		}
		close(numbers)
	}()
	for number := range numbers {
		total += number
	}
}

//go:noinline
func tellTime() {
	for i := 0; i < 10000; i++ {
		total += time.Now().Nanosecond()
	}
}

//go:noinline
func fault(pointer *int) {
	defer func() {
		recover()
		total += inlinedSum(5000)
	}()
	total += *pointer
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	for cpuSeconds() < seconds {
		compute()
		allocate()
		converse()
		tellTime()
		for i := 0; i < 50; i++ {
			fault(nil)
		}
	}
}
