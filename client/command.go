package client

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// Command says what a container runs.
type Command struct {
	// Args holds the program and its arguments, which it receives byte for byte:
	// nothing in them is expanded. A program named without a slash is looked up
	// in the node's PATH. For a shell, say so: {"sh", "-c", script}.
	Args []string
	// Env holds variables to set beside the node's own. The values are literal too.
	Env map[string]string
	// Files are put in the container's working folder before it starts.
	Files []File
	// Services holds data for the node's auxiliary services, by their names. The
	// container cannot start on a node that lacks one. A master's are not used.
	Services map[string][]byte
}

// NodeBobbin may be the first of a command's Args, where it stands for the bobbin
// executable of the node that runs it. Hadoop's nodes have none.
const NodeBobbin = "\x00bobbin"

// File is a file or folder that a node fetches for a container.
type File struct {
	Name   string // in the working folder; it may hold slashes
	URL    string // where every node can read it, such as file:///shared/job.py
	Unpack bool   // it is a zip, jar, tar, tar.gz or tgz, and Name is the folder of its contents
	// SizeBytes and Modified describe the source. A container fails to start if
	// the source has changed since, so that all see the same.
	SizeBytes int64
	Modified  time.Time
}

// LocalFile describes a file or folder on this machine, under its base name.
// Nodes on other machines must see it at the same path, unless it joins a [Shipment].
func LocalFile(path string) (File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return File{}, fmt.Errorf("locating %s: %w", path, err)
	}
	info, err := os.Stat(absolute)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() && !info.IsDir() {
		return File{}, fmt.Errorf("%s is neither a file nor a folder, so no node could fetch it", path)
	}
	source := url.URL{Scheme: "file", Path: absolute}
	return File{Name: filepath.Base(absolute), URL: source.String(), SizeBytes: info.Size(), Modified: info.ModTime()}, nil
}

// Resources is the size of a container or a node. The cluster rounds a request
// up to a multiple of its smallest container.
type Resources struct {
	MemoryMB int64
	VCores   int64            // in a request, 0 means 1
	Other    map[string]int64 // the cluster's countable resources, such as "yarn.io/gpu"
}

// ContainerID names a container, as in container_1700000000000_0007_01_000002.
type ContainerID string

// Container says where a container is.
type Container struct {
	ID   ContainerID
	Node string // the node's id, host:port
}
