// Package gpu finds a node's GPUs, and keeps track of who holds which.
package gpu

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// Resource is the name under which GPUs are asked for.
const Resource = "yarn.io/gpu"

const (
	prefix     = "yarn.nodemanager.resource-plugins.gpu."
	allowedKey = prefix + "allowed-gpu-devices"
	programKey = prefix + "path-to-discovery-executables"
	amountKey  = "yarn.nodemanager.resource-type." + Resource

	maxDevices  = 1024
	askPatience = 10 * time.Second
)

// Devices are GPUs, by the indexes that nvidia-smi shows.
type Devices []int

// Read returns the GPUs that a node offers: those that are listed, or else those
// that are found. amount, unless 0, is how many the operator says it has.
func Read(r *conf.Reader, amount int64) Devices {
	program, devices := r.String(programKey, "nvidia-smi"), listed(r)
	if devices == nil {
		devices = detect(program, os.DirFS("/"))
	}
	switch {
	case amount > maxDevices:
		r.Fail(amountKey, "a node may have up to %d GPUs", maxDevices)
	case amount == 0:
	case len(devices) == 0:
		return first(int(amount))
	case int(amount) > len(devices):
		r.Warn(amountKey, "the node has only %d GPUs, and offers those", len(devices))
	default:
		return devices[:amount]
	}
	return devices
}

// listed reads Hadoop's list of INDEX:MINOR. The minor number may be left out.
func listed(r *conf.Reader) (devices Devices) {
	entries := r.Strings(allowedKey, "auto")
	if slices.Equal(entries, []string{"auto"}) {
		return nil
	}
	for _, entry := range entries {
		text, _, _ := strings.Cut(entry, ":")
		index, err := strconv.Atoi(conf.Trim(text))
		if err != nil || index < 0 || slices.Contains(devices, index) {
			r.Fail(allowedKey, "%q is no device, or is listed twice: give auto, or a list such as 0:0,1:1", entry)
		}
		devices = append(devices, index)
	}
	return devices
}

// detect asks nvidia-smi, and failing that counts what the driver shows.
func detect(program string, root fs.FS) Devices {
	if info, err := os.Stat(program); err == nil && info.IsDir() {
		program = filepath.Join(program, "nvidia-smi")
	}
	ctx, cancel := context.WithTimeout(context.Background(), askPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--query-gpu=index", "--format=csv,noheader")
	cmd.WaitDelay = time.Second
	var devices Devices
	if answer, err := cmd.Output(); err == nil {
		for line := range strings.Lines(string(answer)) {
			if index, err := strconv.Atoi(strings.TrimSpace(line)); err == nil {
				devices = append(devices, index)
			}
		}
	}
	// /dev comes first: in a container, /proc shows the machine's GPUs and not only ours.
	for _, pattern := range []string{"dev/nvidia[0-9]*", "proc/driver/nvidia/gpus/*"} {
		if found, _ := fs.Glob(root, pattern); len(devices) == 0 {
			devices = first(len(found))
		}
	}
	return devices
}

func first(n int) (devices Devices) {
	for index := range n {
		devices = append(devices, index)
	}
	return devices
}

// Share returns the devices of the i-th of n nodes on one machine. They divide
// d among them, unless each is to have as many, whether or not so many exist.
func (d Devices) Share(i, n int, eachAsMany bool) (share Devices) {
	if !eachAsMany || len(d) == 0 {
		return d[(len(d)*i+n-1)/n : (len(d)*(i+1)+n-1)/n]
	}
	for _, index := range d {
		share = append(share, index+i*(slices.Max(d)+1))
	}
	return share
}

// Env returns the variables that show a container these devices and no other.
func (d Devices) Env() []string {
	texts := make([]string, len(d))
	for i, index := range d {
		texts[i] = strconv.Itoa(index)
	}
	// CUDA would otherwise number them fastest first, unlike nvidia-smi.
	return []string{"CUDA_VISIBLE_DEVICES=" + strings.Join(texts, ","), "CUDA_DEVICE_ORDER=PCI_BUS_ID"}
}

// Pool hands out devices. It is safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	all     Devices
	holders map[int]int // two only after a restart, when one of them has ended
}

// NewPool returns a pool in which all devices are free.
func NewPool(all Devices) *Pool { return &Pool{all: all, holders: map[int]int{}} }

// Take returns n devices that nobody holds.
func (p *Pool) Take(n int64) (Devices, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	free := slices.DeleteFunc(slices.Clone(p.all), func(index int) bool { return p.holders[index] > 0 })
	if int64(len(free)) < n {
		return nil, fmt.Errorf("it needs %d GPUs, and only %d of the node's %d are free: a container keeps its GPUs until it ends, even if it is resized", n, len(free), len(p.all))
	}
	p.mark(free[:n], 1)
	return free[:n], nil
}

// Hold takes the devices that a container got from an earlier daemon.
func (p *Pool) Hold(devices Devices) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mark(devices, 1)
}

// Return frees devices.
func (p *Pool) Return(devices Devices) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mark(devices, -1)
}

func (p *Pool) mark(devices Devices, change int) {
	for _, index := range devices {
		p.holders[index] += change
	}
}
