package submit

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/output"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const (
	stagingKey     = "yarn.app.mapreduce.am.staging-dir"
	executableName = ".bobbin-program"
	// maxShippedDepth stops the copy of a folder that links to itself.
	maxShippedDepth = 32
)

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
	root, err := s.stagingRoot(ctx)
	if err != nil {
		return layout, err
	}
	s.staging = job.Staging{Dir: root.Join("bobbin-" + strings.ToLower(rand.Text())), Secret: job.NewSecret()}
	return task.Plan(ctx, s.program, s.Task, s.mounts)
}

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
	if err := s.shipAll(ctx, plan); err != nil {
		return err
	}
	s.passS3Keys(layout)
	plan.Job.Properties = job.EncodeKeys(s.Task.Keys)

	// What the uber limit needs, the size of a block, only a file can tell.
	small := s.Uber.Enabled && max(layout.Uncombined, len(layout.Splits)) <= s.Uber.MaxMaps && s.Task.Reduces <= s.Uber.MaxReduces
	file, info, err := s.writePlan(ctx, plan, small)
	if err == nil && small && layout.TotalBytes > cmp.Or(s.Uber.MaxBytes, info.BlockBytes) {
		file, _, err = s.writePlan(ctx, plan, false)
	}
	if err != nil {
		return fmt.Errorf("the job cannot be staged (%s names the place): %w", stagingKey, err)
	}
	if s.uber = plan.GetUber(); s.uber {
		s.App.MasterSize = s.UberSize()
	}
	s.App.Master = job.Command(plan, job.MasterCommand)
	s.App.Master.Files = append(s.App.Master.Files, file)
	s.App.Master.Env[job.SecretVariable], s.App.Master.Env[job.StagingVariable] = string(s.staging.Secret), s.staging.Dir.String()
	return nil
}

func (s *submission) writePlan(ctx context.Context, plan *pb.Plan, uber bool) (client.File, storage.Info, error) {
	plan.Uber = &uber
	if err := s.staging.WritePlan(ctx, plan); err != nil {
		return client.File{}, storage.Info{}, err
	}
	return describe(ctx, s.staging.Dir.Join(job.PlanName))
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

// shipAll lists the files for the tasks' working folders in the plan.
func (s *submission) shipAll(ctx context.Context, plan *pb.Plan) error {
	archives := expand(s.Archives)
	entries := slices.Concat(archives, expand(s.Files))
	if s.Executable != "" {
		plan.Executable = new(executableName)
		entries = append(entries, s.Executable+"#"+executableName)
	}
	for i, entry := range entries {
		file, err := s.ship(ctx, entry, s.staging.Dir.Join("files", strconv.Itoa(i)))
		if err != nil {
			return fmt.Errorf("cannot ship %q: %w", entry, err)
		}
		file.Unpack = i < len(archives)
		plan.Files = append(plan.Files, job.EncodeFile(file))
	}
	// A clash of names would otherwise show only when the first task starts.
	c := job.Command(plan, job.TaskCommand)
	_, err := launch.Build(c.Args, c.Env, c.Files)
	return err
}

// expand replaces each local glob with its matches, as no shell does inside a list.
// A file that is named twice, as for a mapper and for a reducer, counts once.
func expand(entries []string) (expanded []string) {
	seen := map[string]bool{}
	for _, entry := range entries {
		matches, _ := filepath.Glob(entry)
		if _, err := os.Lstat(entry); err == nil || len(matches) == 0 {
			matches = []string{entry}
		}
		for _, match := range matches {
			if absolute, err := filepath.Abs(match); err != nil || !seen[absolute] {
				seen[absolute], expanded = true, append(expanded, match)
			}
		}
	}
	return expanded
}

// ship reads LOCATION or LOCATION#NAME. A local file is copied into dir, so that
// every node can reach it, and a later edit does the job no harm.
func (s *submission) ship(ctx context.Context, entry string, dir storage.Path) (client.File, error) {
	location, name := entry, ""
	if i := strings.LastIndexByte(entry, '#'); i > 0 {
		if _, err := os.Lstat(entry); err != nil {
			location, name = entry[:i], entry[i+1:]
		}
	}
	if !strings.Contains(location, ":/") {
		absolute, err := filepath.Abs(location)
		if err != nil {
			return client.File{}, err
		}
		location = "file://" + absolute
	}
	source, err := s.mounts.Resolve(ctx, location)
	if err == nil && source.URL().Scheme == "file" {
		staged := dir.Join(path.Base(source.Path))
		source, err = staged, copyAll(ctx, source, staged, maxShippedDepth)
	}
	if err != nil {
		return client.File{}, err
	}
	file, _, err := describe(ctx, source)
	file.Name = cmp.Or(name, file.Name)
	return file, err
}

func copyAll(ctx context.Context, from, to storage.Path, depth int) error {
	info, err := from.FS.Stat(ctx, from.Path)
	switch {
	case err != nil:
		return err
	case !info.Dir:
		return copyFile(ctx, from, to)
	case depth == 0:
		return fmt.Errorf("%v is more than %d folders deep: it may hold a link to itself, or the staging folder", from, maxShippedDepth)
	}
	children, err := from.FS.List(ctx, from.Path)
	if err == nil {
		err = to.FS.MkdirAll(ctx, to.Path)
	}
	for _, child := range children {
		if err == nil {
			err = copyAll(ctx, from.At(child.Path), to.Join(path.Base(child.Path)), depth-1)
		}
	}
	return err
}

func copyFile(ctx context.Context, from, to storage.Path) error {
	r, err := from.FS.Open(ctx, from.Path, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	w, err := to.FS.Create(ctx, to.Path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, r)
	return cmp.Or(err, w.Close())
}
