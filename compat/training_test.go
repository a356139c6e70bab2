//go:build compat

package compat

import "testing"

const trainingExample = "../examples/training/train.py"

// TestTraining runs the example of docs/training.md, whose ranks must all arrive at the same model.
func TestTraining(t *testing.T) {
	c := up(t, "--nodes", "2")
	r := run(t, 0, c.bobbin(t, "run", "--gang", "-n", "3", "--file", trainingExample, "--", "python3", "train.py"))
	const model = " of 3 learnt 2.000 -3.000 0.500 1.000"
	wantLines(t, r.stdout, "rank 0"+model, "rank 1"+model, "rank 2"+model)
}
