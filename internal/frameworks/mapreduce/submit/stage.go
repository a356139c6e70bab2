package submit

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/output"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const stagingKey = "yarn.app.mapreduce.am.staging-dir"

// plan finds the job's places and divides its input. It changes no file.
func (s *submission) plan(ctx context.Context) (layout task.Layout, err error) {
	if s.Task.Output != "" {
		final, err := s.mounts.Resolve(ctx, s.Task.Output)
		if err == nil {
			err = output.CheckAbsent(ctx, final)
		}
		if err != nil {
			return layout, err
		}
		s.output = &final
		s.Task.Keys.Set(task.OutputKey, final.String())
	}
	if layout, err = task.Plan(ctx, s.program, s.Task, s.mounts); err != nil {
		return layout, err
	}
	return layout, s.placeStaging(ctx)
}

// placeStaging chooses the job's folder. Nodes may not see a local one, so if the
// cluster carries the job's files, the record is kept by the output, which they must see.
func (s *submission) placeStaging(ctx context.Context) error {
	root, err := s.stagingRoot(ctx)
	if err == nil && root.URL().Scheme == "file" {
		s.App.Shipment, err = s.cluster.NewShipment(ctx)
	}
	s.staging.Secret = job.NewSecret()
	switch name := "bobbin-" + strings.ToLower(rand.Text()); {
	case !s.carried():
		s.staging.Dir = root.Join(name)
	case s.output != nil:
		s.staging.Dir = job.Beside(*s.output, name)
	}
	return err
}

// carried reports whether the job's files travel through the cluster.
func (s *submission) carried() bool { return s.App.Shipment != nil && s.App.Shipment.Carries() }

// stagingRoot returns Hadoop's folder for the user's jobs. On a local disk the
// default is inside the user's own, since the first to make a shared one would own it.
func (s *submission) stagingRoot(ctx context.Context) (storage.Path, error) {
	r := s.Task.Keys.Reader()
	root, err := s.mounts.Resolve(ctx, r.String(stagingKey, "/tmp/hadoop-yarn/staging"))
	if err == nil && root.URL().Scheme == "file" && r.String(stagingKey, "") == "" {
		root = root.At(path.Join(conf.TempDir(r), "staging"))
	}
	return root.Join(path.Join("/", remote.UserName()), ".staging"), cmp.Or(err, r.Err())
}

// stage writes the staging folder, and completes the application.
func (s *submission) stage(ctx context.Context, layout task.Layout) error {
	plan := &pb.Plan{
		Job:    &pb.Job{Kind: &s.Kind, User: new(remote.UserName()), Shared: layout.Shared},
		Splits: wire.Each(layout.Splits, job.EncodeSplit),
	}
	if s.output != nil {
		plan.Job.Output = new(s.output.String())
		if err := s.staging.Output(*s.output, 1).Open(ctx); err != nil {
			return fmt.Errorf("the output %v cannot be written: %w", *s.output, err)
		}
	}
	if err := s.staging.Open(ctx); err != nil {
		return fmt.Errorf("the job cannot be staged (%s names the place): %w", stagingKey, err)
	}
	if err := s.shipAll(ctx, plan); err != nil {
		return err
	}
	s.passS3Keys(layout)
	plan.Job.Properties = job.EncodeKeys(s.Task.Keys)

	blockBytes, err := s.blockBytes(ctx)
	if err != nil {
		return err
	}
	plan.Uber = new(s.Uber.Enabled && max(layout.Uncombined, len(layout.Splits)) <= s.Uber.MaxMaps && s.Task.Reduces <= s.Uber.MaxReduces &&
		layout.TotalBytes <= cmp.Or(s.Uber.MaxBytes, blockBytes))
	file, err := s.shipPlan(ctx, plan)
	if err != nil {
		return fmt.Errorf("the job's plan cannot be staged: %w", err)
	}
	if s.uber = plan.GetUber(); s.uber {
		s.App.MasterSize = s.UberSize()
	}
	s.App.Master = job.Command(plan, job.MasterCommand)
	s.App.Master.Files = append(s.App.Master.Files, file)
	s.App.Master.Env[job.SecretVariable] = string(s.staging.Secret)
	if s.staging.Exists() {
		s.App.Master.Env[job.StagingVariable] = s.staging.Dir.String()
	}
	return nil
}

// blockBytes returns the size of a block in the configured staging folder, which only a file can tell.
func (s *submission) blockBytes(ctx context.Context) (int64, error) {
	if s.carried() {
		return storage.LocalBlockBytes, nil
	}
	_, info, err := describe(ctx, s.staging.Dir.Join(job.MarkName))
	return info.BlockBytes, err
}

func (s *submission) shipPlan(ctx context.Context, plan *pb.Plan) (client.File, error) {
	sealed, err := job.SealPlan(s.staging.Secret, plan)
	if err != nil {
		return client.File{}, err
	}
	if s.carried() {
		return s.App.Shipment.AddBytes(job.PlanName, sealed)
	}
	if err := s.staging.Put(ctx, job.PlanName, sealed); err != nil {
		return client.File{}, err
	}
	file, _, err := describe(ctx, s.staging.Dir.Join(job.PlanName))
	return file, err
}

func describe(ctx context.Context, p storage.Path) (client.File, storage.Info, error) {
	info, err := p.FS.Stat(ctx, p.Path)
	at := p.URL()
	return client.File{Name: path.Base(p.Path), URL: at.String(), SizeBytes: info.SizeBytes, Modified: info.Modified}, info, err
}

// passS3Keys gives a job that uses S3 the keys in our environment, which its containers lack.
func (s *submission) passS3Keys(layout task.Layout) {
	onS3 := func(location string) bool { return strings.HasPrefix(location, "s3") }
	readsS3 := slices.ContainsFunc(layout.Splits, func(split input.Split) bool {
		return slices.ContainsFunc(split.Parts, func(p input.Part) bool { return onS3(p.Location) })
	})
	usesS3 := readsS3 || onS3(s.staging.Dir.String()) || s.output != nil && onS3(s.output.String())
	if !usesS3 || s.Task.Keys.Reader().String("fs.s3a.access.key", "") != "" {
		return
	}
	for key, value := range map[string]string{
		"fs.s3a.access.key":    cmp.Or(os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_ACCESS_KEY")),
		"fs.s3a.secret.key":    cmp.Or(os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SECRET_KEY")),
		"fs.s3a.session.token": os.Getenv("AWS_SESSION_TOKEN"),
	} {
		if value != "" {
			s.Task.Keys.Set(key, value)
		}
	}
}
