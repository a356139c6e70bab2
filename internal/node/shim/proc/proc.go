// Package proc reads the process tree from /proc. The shim uses it, so it keeps
// to the imports that package reaper allows itself.
package proc

import (
	"slices"
	"strconv"
	"syscall"
)

// TicksPerSecond is the unit of the times in /proc, on every Linux that Go runs on.
const TicksPerSecond = 100

const exitingFlag = 4

// Process is a process as it was at one moment.
type Process struct {
	PID, Parent, Session int
	// StartTicks tells it from a later process with the same PID.
	StartTicks   int64
	State        byte // as ps shows it
	Exiting      bool // its first thread is, or has
	Threads      int
	OwnTicks     int64
	ReapedTicks  int64 // CPU time of the children that it has waited for
	VirtualBytes int64
}

// Stat describes a process. ok is false if there is none.
func Stat(pid int) (p Process, ok bool) {
	var buf [512]byte
	text := Read("/proc/"+strconv.Itoa(pid)+"/stat", buf[:0])
	// The name before the last parenthesis may hold anything.
	at := len(text) - 1
	for at >= 0 && text[at] != ')' {
		at--
	}
	if at < 0 || at+4 > len(text) {
		return Process{}, false
	}
	var space [64]int64
	f := numbers(text[at+4:], space[:4]) // f[n] is field n of proc_pid_stat(5)
	if len(f) <= 24 {
		return Process{}, false
	}
	return Process{
		PID: pid, State: text[at+2], Parent: int(f[4]), Session: int(f[6]), StartTicks: f[22],
		Exiting: f[9]&exitingFlag != 0, Threads: int(f[20]),
		OwnTicks: f[14] + f[15], ReapedTicks: f[16] + f[17], VirtualBytes: f[23],
	}, true
}

// Current returns p as it is now. ok is false if it is gone.
func (p Process) Current() (now Process, ok bool) {
	now, ok = Stat(p.PID)
	return now, ok && now.StartTicks == p.StartTicks
}

// All describes every process on the machine.
func All() []Process {
	var all []Process
	for _, pid := range Numbered("/proc") {
		if p, ok := Stat(pid); ok {
			all = append(all, p)
		}
	}
	return all
}

// Tree finds the children of a process.
type Tree func(pid int) []int

// NewTree returns a Tree to use at once and then drop. Where the kernel keeps
// no lists of children it is built from a scan of all processes.
func NewTree() Tree {
	if syscall.Access("/proc/thread-self/children", 0) == nil {
		return listedChildren
	}
	return TreeOf(All())
}

// TreeOf returns the Tree of the given processes.
func TreeOf(all []Process) Tree {
	children := map[int][]int{}
	for _, p := range all {
		children[p.Parent] = append(children[p.Parent], p.PID)
	}
	return func(pid int) []int { return children[pid] }
}

func listedChildren(pid int) []int {
	var children []int
	tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
	for _, thread := range Numbered(tasks) {
		var buf [256]byte
		for _, child := range numbers(Read(tasks+strconv.Itoa(thread)+"/children", buf[:0]), nil) {
			children = append(children, int(child))
		}
	}
	return children
}

// Descendants describes all that lies beneath root, parents first. It may miss
// a process that is born or orphaned meanwhile, but includes no stranger.
func (children Tree) Descendants(root int) []Process {
	found := []Process{{PID: root}}
	seen := map[int]bool{root: true}
	for i := 0; i < len(found); i++ {
		for _, pid := range children(found[i].PID) {
			if p, ok := Stat(pid); ok && seen[p.Parent] && !seen[pid] {
				seen[pid] = true
				found = append(found, p)
			}
		}
	}
	return found[1:]
}

// Numbered returns the names in a folder that are numbers.
func Numbered(dir string) []int {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var found []int
	var buf [4096]byte
	for {
		n, err := syscall.ReadDirent(fd, buf[:])
		if err != nil || n <= 0 {
			return found
		}
		_, _, names := syscall.ParseDirent(buf[:n], -1, nil)
		for _, name := range names {
			if number, err := strconv.Atoi(name); err == nil {
				found = append(found, number)
			}
		}
	}
}

// Read appends a file to buf, as far as it can be read.
func Read(path string, buf []byte) []byte {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return buf
	}
	defer syscall.Close(fd)
	for {
		buf = slices.Grow(buf, 128)
		n, err := syscall.Read(fd, buf[len(buf):cap(buf)])
		if err != nil || n <= 0 {
			return buf
		}
		buf = buf[:len(buf)+n]
	}
}

// Field returns the number that follows name at the start of a line, or -1.
// With no name, it is the number that text starts with.
func Field(text []byte, name string) int64 {
	for at := 0; at+len(name) < len(text); at++ {
		if (at == 0 || text[at-1] == '\n') && string(text[at:at+len(name)]) == name {
			for at += len(name); at < len(text) && (text[at] == ' ' || text[at] == '\t'); {
				at++
			}
			var n int64
			for ; at < len(text) && '0' <= text[at] && text[at] <= '9'; at++ {
				n = n*10 + int64(text[at]-'0')
			}
			return n
		}
	}
	return -1
}

// numbers appends the numbers in text, each of which ends in a space or a
// newline. It drops signs: no field that is used here is negative.
func numbers(text []byte, out []int64) []int64 {
	var n int64
	for _, c := range text {
		switch {
		case c == ' ' || c == '\n':
			out, n = append(out, n), 0
		case c != '-':
			n = n*10 + int64(c-'0')
		}
	}
	return out
}
