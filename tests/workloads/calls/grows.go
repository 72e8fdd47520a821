// Makes 20 × 201 calls, for which the stacks of 20 goroutines must grow.
package main

import "sync"

//go:noinline
func descend(depth int) int {
	var room [64]int
	room[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + room[7]
}

func main() {
	var done sync.WaitGroup
	for i := 0; i < 20; i++ {
		done.Add(1)
		go func() {
			descend(200)
			done.Done()
		}()
	}
	done.Wait()
}
