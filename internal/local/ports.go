package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/local/folder"
	"github.com/bobbin-cluster/bobbin/internal/port"
)

const (
	loopback     = "127.0.0.1"
	portsName    = "ports.json"
	portsVersion = 1
)

// ports is what a cluster remembers between starts, so that clients and
// containers from before find it where it was.
type ports struct {
	Version   int         `json:"version"`
	Client    int         `json:"client"`
	Scheduler int         `json:"scheduler"`
	Tracker   int         `json:"tracker"`
	Admin     int         `json:"admin"`
	Web       int         `json:"web"`
	History   int         `json:"history"`
	Nodes     []nodePorts `json:"nodes"`
}

type nodePorts struct {
	Containers int `json:"containers"`
	Web        int `json:"web"`
}

// loadPorts returns the ports of the last start, or a zero Version if there was none.
func loadPorts(dir folder.Folder) (p ports, _ error) {
	path := dir.Path(portsName)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return p, nil
	case err != nil:
		return p, err
	}
	if err := json.Unmarshal(data, &p); err != nil || p.Version < 1 {
		return p, fmt.Errorf("%s is damaged: remove it and %s to start on other ports", path, dir.Conf())
	}
	if p.Version > portsVersion {
		return p, fmt.Errorf("%s was written by a newer bobbin, in format %d: use that, or another --dir", path, p.Version)
	}
	return p, nil
}

func (p *ports) save(dir folder.Folder) error {
	data, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	draft := dir.Path(portsName + ".new")
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	_, err = file.Write(append(data, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(draft, dir.Path(portsName))
}

// settle gives every daemon a port that is free. One that is remembered is kept.
// If it is taken, that is an error unless random is set.
func (p *ports) settle(nodes int, random bool) error {
	if p.Version == 0 && !random {
		*p = ports{Client: 8032, Scheduler: 8030, Tracker: 8031, Admin: 8033, Web: 8088, History: 10020}
	}
	p.Version = portsVersion
	p.Nodes = append(p.Nodes, make([]nodePorts, nodes)...)[:nodes]
	all := []*int{&p.Client, &p.Scheduler, &p.Tracker, &p.Admin, &p.Web, &p.History}
	for i := range p.Nodes {
		all = append(all, &p.Nodes[i].Containers, &p.Nodes[i].Web)
	}
	// Each is held until all are settled, so that none is chosen twice.
	for _, number := range all {
		l, err := claim(number, random)
		if err != nil {
			return err
		}
		defer l.Close()
	}
	return nil
}

func claim(number *int, random bool) (net.Listener, error) {
	if *number != 0 {
		if l, err := net.Listen("tcp", address(*number)); err == nil {
			return l, nil
		} else if !random {
			return nil, fmt.Errorf("port %d is not free (%w): stop what is using it, or pass --random-ports", *number, err)
		}
	}
	l, err := port.ListenAny(loopback)
	if err == nil {
		*number = port.Of(l)
	}
	return l, err
}

func address(number int) string { return net.JoinHostPort(loopback, strconv.Itoa(number)) }
