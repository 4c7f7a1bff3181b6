// Blocks for half a second in a system call that Go makes itself. Importing C links it dynamically.
package main

import "C"

import "syscall"

//go:noinline
func nap() {
	for left := (syscall.Timespec{Nsec: 500e6}); syscall.Nanosleep(&left, &left) != nil; {
	}
}

func main() {
	nap()
}
