package job

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func TestAPlanIsSealed(t *testing.T) {
	s := Staging{Dir: storage.Path{FS: storage.Local{}, Path: t.TempDir()}, Secret: NewSecret()}
	t.Chdir(s.Dir.Path)
	const value = "open sesame \xff"
	data, err := SealPlan(s.Secret, &pb.Plan{Job: &pb.Job{Properties: []*pb.Property{{Key: new("fs.s3a.secret.key"), Value: new(value)}}}})
	must(t, errors.Join(err, s.Put(t.Context(), PlanName, data)))
	plan, err := ReadPlan(s.Secret)
	must(t, err)
	if got := plan.GetJob().GetProperties()[0].GetValue(); got != value || bytes.Contains(data, []byte("sesame")) {
		t.Fatalf("%q came from %q", got, data)
	}
	if _, err := ReadPlan(NewSecret()); !errors.Is(err, errDamaged) {
		t.Fatalf("with another secret: %v", err)
	}
	must(t, os.WriteFile(PlanName, bytes.Replace(data, []byte(" 1\n"), []byte(" 2\n"), 1), 0o644))
	if _, err := ReadPlan(s.Secret); err == nil || !strings.Contains(err.Error(), `format "2"`) {
		t.Fatalf("in a newer format: %v", err)
	}
}

func TestTheRecordSurvivesATornStep(t *testing.T) {
	ctx := t.Context()
	s := Staging{Dir: storage.Path{FS: storage.Local{}, Path: t.TempDir()}, Secret: NewSecret()}
	must(t, s.Open(ctx))
	for n := 1; n <= 11; n++ {
		must(t, s.WriteStep(ctx, 1, n, &pb.Step{Finished: []*pb.Finished{{Index: new(int32(n))}}, Publishing: new(n == 10)}))
	}
	must(t, os.Truncate(s.Dir.Join("step-0001-00000011").Path, 30))
	must(t, s.CheckMaster(ctx, 1))
	must(t, s.WriteStep(ctx, 2, 1, &pb.Step{}))
	h, err := s.History(ctx)
	if err != nil || h.Master != 2 || len(h.Finished) != 10 || h.Finished[9].GetIndex() != 10 || !h.Publishing || len(h.Damaged) != 1 {
		t.Fatalf("%+v, %v", h, err)
	}
	if err := s.CheckMaster(ctx, 1); !errors.Is(err, ErrDeposed) {
		t.Fatalf("with a successor: %v", err)
	}
	must(t, s.Remove(ctx))
	if err := s.CheckMaster(ctx, 2); !errors.Is(err, ErrDeposed) {
		t.Fatalf("after the end: %v", err)
	}
}

func TestSettings(t *testing.T) {
	keys := conf.New()
	keys.Set("mapreduce.map.memory.mb", "-1")
	keys.Set("mapreduce.reduce.memory.mb", "4096")
	keys.Set("mapreduce.job.priority", "high")
	s, err := LoadSettings(keys)
	if err != nil || s.Core.Map.MemoryMB != 1024 || s.UberSize().MemoryMB != 4096 || *s.App.Priority != 4 || !s.Uber.Enabled {
		t.Fatalf("%+v, %v", s, err)
	}
	keys.Set("mapreduce.job.reduces", "0")
	if s, _ = LoadSettings(keys); s.UberSize().MemoryMB != 1024 {
		t.Fatalf("a job with no reducers has a master of %+v", s.UberSize())
	}
	keys.Set("mapreduce.map.maxattempts", "0")
	if _, err := LoadSettings(keys); err == nil || !strings.Contains(err.Error(), "mapreduce.map.maxattempts") {
		t.Fatal(err)
	}
}
