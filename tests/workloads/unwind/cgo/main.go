// Goes from Go to C, back to Go, and into C once more.
package main

// void outer_c(void);
// void inner_c(void);
import "C"

var total int

//export middleGo
func middleGo() {
	for i := 0; i < 100000000; i++ {
		total += i
	}
	C.inner_c()
}

func main() {
	C.outer_c()
	done := make(chan bool)
	go func() {
		C.outer_c()
		done <- true
	}()
	<-done
}
