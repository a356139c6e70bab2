package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

func TestDetect(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\nprintf '0\\r\\n2\\n'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	driver := fstest.MapFS{"proc/driver/nvidia/gpus/0000:04:00.0/information": {}, "dev/nvidiactl": {}, "dev/nvidia-uvm": {}}
	for _, c := range []struct {
		program string
		root    fstest.MapFS
		want    Devices
	}{
		{dir, driver, Devices{0, 2}},
		{dir + "/absent", driver, Devices{0}},
		{dir + "/absent", fstest.MapFS{"dev/nvidia3": {}, "dev/nvidia5": {}, "dev/nvidiactl": {}}, Devices{0, 1}},
		{dir + "/absent", fstest.MapFS{}, nil},
	} {
		if got := detect(c.program, c.root); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestListedDevices(t *testing.T) {
	for _, c := range []struct {
		list   string
		amount int64
		want   Devices // nil for a refusal
	}{
		{" 0:0 ,\n 3 : 1, ", 0, Devices{0, 3}}, {"2,1,0", 2, Devices{2, 1}}, {"1", 4, Devices{1}},
		{"0:0,0:1", 0, nil}, {"all", 0, nil}, {"-1:0", 0, nil}, {"0", 1 << 40, nil},
	} {
		config := conf.New()
		config.Set(allowedKey, c.list)
		r := config.Reader()
		if got := Read(r, c.amount); (r.Err() != nil) != (c.want == nil) || c.want != nil && !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, %v", c, got, r.Err())
		}
	}
}

func TestNodesOnOneMachineShareNoDevice(t *testing.T) {
	for eachAsMany, want := range map[bool]int{false: 4, true: 12} {
		var all Devices
		for i := range 3 {
			all = append(all, Devices{0, 1, 2, 5}.Share(i, 3, eachAsMany)...)
		}
		if len(all) != want || len(slices.Compact(slices.Sorted(slices.Values(all)))) != want {
			t.Errorf("the nodes have %v", all)
		}
	}
}
