package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const executableName = ".bobbin-program"

// shipAll lists the files for the tasks' working folders in the plan.
func (s *submission) shipAll(ctx context.Context, plan *pb.Plan) error {
	archives := expand(s.Archives)
	entries := slices.Concat(archives, expand(s.Files))
	if s.Executable != "" {
		plan.Executable = new(executableName)
		entries = append(entries, s.Executable+"#"+executableName)
	}
	for i, entry := range entries {
		file, err := s.ship(ctx, entry, i)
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

// ship reads LOCATION or LOCATION#NAME. A local file is copied, so that every
// node can reach it, and a later edit does the job no harm.
func (s *submission) ship(ctx context.Context, entry string, index int) (client.File, error) {
	location, name := launch.CutName(entry)
	typedAsURL := launch.IsURL(location)
	if !typedAsURL {
		absolute, err := filepath.Abs(location)
		if err != nil {
			return client.File{}, err
		}
		location = "file://" + absolute
	}
	source, err := s.mounts.Resolve(ctx, location)
	if err == nil && source.URL().Scheme == "file" && !s.carried() {
		staged := s.staging.Dir.Join("files", strconv.Itoa(index), path.Base(source.Path))
		source, err = staged, storage.CopyAll(ctx, source, staged)
	}
	if err != nil {
		return client.File{}, err
	}
	file, _, err := describe(ctx, source)
	file.Name = cmp.Or(name, file.Name)
	if err != nil || !s.carried() {
		return file, err
	}
	// To Hadoop's users file:// means this machine, but it is also the way to name a shared disk.
	carried, err := s.App.Shipment.Add(file)
	if typedAsURL && errors.Is(err, client.ErrTooLarge) {
		s.remark(fmt.Sprintf("%s is %v, so every node must see it at that path", location, client.ErrTooLarge))
		return file, nil
	}
	return carried, err
}
