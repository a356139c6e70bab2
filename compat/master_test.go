//go:build compat

package compat

import "testing"

// TestHadoopsMasterLibraries runs a master that is written on AMRMClient and NMClient.
func TestHadoopsMasterLibraries(t *testing.T) {
	c := up(t, "--node-memory", "2g")
	const want = `granted 256
forged: InvalidToken
reused: InvalidToken
status RUNNING
grown 512
ended -105
too large: InvalidResourceRequestException
`
	if r := run(t, 0, java(t, c.conf, "UnmanagedMaster")); r.stdout != want {
		t.Errorf("want:\n%sgot %v", want, r)
	}
	c.wantEnd(t, "unmanaged", "FINISHED", "SUCCEEDED")
}
