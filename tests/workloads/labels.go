// Goroutines whose functions' names tell the pprof labels that their samples must have.
package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync"
)

var sink int

//go:noinline
func burn(rounds int) {
	sum := 0
	for i := 0; i < rounds; i++ {
		sum += i * i % 7
	}
	sink = sum
}

//go:noinline
func job_0(context.Context) { burn(200000) }

//go:noinline
func job_1(context.Context) { burn(200000) }

//go:noinline
func crowded(context.Context) { burn(30000000) }

//go:noinline
func hostile(context.Context) { burn(30000000) }

//go:noinline
func unlabelled() { burn(30000000) }

func main() {
	var all sync.WaitGroup
	for i := 0; i < 500; i++ {
		all.Add(1)
		go func(number int) {
			defer all.Done()
			jobs := []func(context.Context){job_0, job_1}
			pprof.Do(context.Background(), pprof.Labels("request", fmt.Sprint("r", number)), jobs[number])
		}(i % 2)
	}
	all.Wait()

	// More than one bucket of a map holds.
	var many []string
	for i := 0; i < 15; i++ {
		many = append(many, fmt.Sprint("key", i), fmt.Sprint("value", i))
	}
	pprof.Do(context.Background(), pprof.Labels(many...), crowded)
	pprof.Do(context.Background(),
		pprof.Labels("process", "forged", "a=b\n", "\xff", "long", strings.Repeat("é", 1000)), hostile)
	unlabelled()
}
