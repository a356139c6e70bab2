//go:build compat

package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// TestSharing puts the same files and the same demand before Hadoop's
// ResourceManager and Bobbin's, and compares who holds what once they settle.
func TestSharing(t *testing.T) {
	files, err := filepath.Glob(testdata(t, "sharing", "*", "demand"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no configurations: %v", err)
	}
	for _, file := range files {
		folder := filepath.Dir(file)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			d := readDemand(t, file)
			hadoop := d.settle(t, startHadoop(t, folder))
			bobbin := d.settle(t, startBobbin(t, folder))
			var want []holding
			for i, a := range d.apps {
				want = append(want, a.want)
				t.Logf("%s of %s in %s: Hadoop %d, Bobbin %d", a.Name, a.User, hadoop[i].queue, hadoop[i].containers, bobbin[i].containers)
			}
			wantSameShares(t, "Bobbin", bobbin, "Hadoop", hadoop)
			// Two managers that both ignored the files would agree too.
			wantSameShares(t, "Hadoop", hadoop, "the demand file", want)
		})
	}
}

// settle takes a manager through the demand's steps, and returns what each application holds.
func (d *demand) settle(t *testing.T, m *resourceManager) []holding {
	t.Helper()
	r := newTrial(t, m)
	for _, step := range d.steps {
		step(r)
	}
	held := r.rest()

	var free resource.Vector
	for _, room := range r.room {
		free = free.Add(room)
	}
	for i, a := range d.apps {
		free = free.Sub(a.Task.Times(int64(held[i].containers)))
	}
	hungry, fits := false, false
	for i, a := range d.apps {
		if held[i].containers <= a.tasks {
			hungry, fits = true, fits || a.Task.Fits(free)
		}
	}
	switch {
	case !hungry:
		t.Errorf("%s has met the whole demand, which shows nothing about sharing", m.name)
	case fits != d.idle:
		t.Errorf("%s leaves %v free; want room for a waiting task: %v", m.name, free, d.idle)
	}
	return held
}

// wantSameShares allows a difference of one container for each application, each
// user, and each queue at every level. It allows none in where an application
// runs, or in whether it does.
func wantSameShares(t *testing.T, name string, got []holding, otherName string, other []holding) {
	t.Helper()
	for i := range got {
		if got[i].queue != other[i].queue || (got[i].containers == 0) != (other[i].containers == 0) {
			t.Errorf("app%d: %s has %+v, but %s has %+v", i+1, name, got[i], otherName, other[i])
		}
	}
	otherSums := sums(other)
	for holder, n := range sums(got) {
		if m := otherSums[holder]; n < m-1 || n > m+1 {
			t.Errorf("%s: %s has %d containers, but %s has %d", holder, name, n, otherName, m)
		}
	}
}

func sums(held []holding) map[string]int {
	containers := map[string]int{}
	for i, h := range held {
		containers[fmt.Sprint("app", i+1)] = h.containers
		containers["user "+h.user+" in "+h.queue] += h.containers
		path := strings.Split(h.queue, ".")
		for depth := range path {
			containers["queue "+strings.Join(path[:depth+1], ".")] += h.containers
		}
	}
	return containers
}
