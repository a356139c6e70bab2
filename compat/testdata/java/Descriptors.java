import java.io.FileOutputStream;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.hadoop.thirdparty.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.FileDescriptor;

/** Writes the descriptors of the named generated classes, and all that they import, to a file. */
public class Descriptors {
  public static void main(String[] args) throws Exception {
    Map<String, FileDescriptor> files = new LinkedHashMap<>();
    for (int i = 1; i < args.length; i++) {
      collect((FileDescriptor) Class.forName(args[i]).getMethod("getDescriptor").invoke(null), files);
    }
    FileDescriptorSet.Builder set = FileDescriptorSet.newBuilder();
    files.values().forEach(file -> set.addFile(file.toProto()));
    try (OutputStream out = new FileOutputStream(args[0])) {
      set.build().writeTo(out);
    }
  }

  private static void collect(FileDescriptor file, Map<String, FileDescriptor> files) {
    file.getDependencies().forEach(imported -> collect(imported, files));
    files.putIfAbsent(file.getName(), file);
  }
}
