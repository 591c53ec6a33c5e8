import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.internals.AppInfoParser;

/** Writes the protocol tables from the kafka-clients jar on the class path. Usage: Generate DIR */
public final class Generate {
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(JsonParser.Feature.ALLOW_COMMENTS);
  private static final List<String> STRUCTS =
      List.of(
          "ConsumerProtocolAssignment",
          "ConsumerProtocolSubscription",
          "RequestHeader",
          "ResponseHeader");

  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[0]);
    writeErrorCodes(folder);
    writeApis(folder);
    writeStructs(folder);
  }

  private static void writeErrorCodes(Path folder) throws IOException {
    StringBuilder rows = new StringBuilder("  -- code, name, retriable\n");
    for (Errors error : Errors.values()) {
      boolean retriable = error.exception() instanceof RetriableException;
      rows.append("  { %d, \"%s\", %b },\n".formatted(error.code(), error.name(), retriable));
    }
    write(folder.resolve("error_codes.lua"), rows);
  }

  private static void writeApis(Path folder) throws IOException {
    StringBuilder rows =
        new StringBuilder("  -- name, key, lowest, highest stable, highest, flexible versions\n");
    for (ApiMessageType api : ApiMessageType.values()) {
      if (api.highestSupportedVersion(true) < api.lowestSupportedVersion()) continue; // removed
      JsonNode request = definition(api.name + "Request");
      rows.append(
          "  { \"%s\", %d, %d, %d, %d, %s },\n"
              .formatted(
                  api.name,
                  api.apiKey(),
                  api.lowestSupportedVersion(),
                  api.highestSupportedVersion(false),
                  api.highestSupportedVersion(true),
                  request.get("flexibleVersions")));
      write(
          folder.resolve("messages/" + api.name + ".lua"),
          section("request", request) + section("response", definition(api.name + "Response")));
    }
    write(folder.resolve("apis.lua"), rows);
  }

  private static void writeStructs(Path folder) throws IOException {
    StringBuilder rows = new StringBuilder();
    for (String name : STRUCTS) {
      JsonNode struct = definition(name);
      rows.append(
          "  %s = { versions = %s, flexible = %s, fields = {\n%s  } },\n"
              .formatted(
                  name,
                  struct.get("validVersions"),
                  struct.get("flexibleVersions"),
                  fields(struct, struct, "    ")));
    }
    write(folder.resolve("structs.lua"), rows);
  }

  private static String section(String name, JsonNode message) {
    return "  %s = {\n%s  },\n".formatted(name, fields(message, message, "    "));
  }

  private static String fields(JsonNode message, JsonNode struct, String indent) {
    StringBuilder rows = new StringBuilder();
    for (JsonNode field : struct.get("fields")) {
      String type = field.get("type").asText();
      String element = type.replace("[]", "");
      JsonNode nested = field.has("fields") ? field : commonStruct(message, element);
      List<String> parts = new ArrayList<>();
      parts.add('"' + snakeCase(field.get("name").asText()) + '"');
      parts.add('"' + (nested == null ? type : type.replace(element, "struct")) + '"');
      parts.add(field.get("versions").toString());
      if (field.has("nullableVersions")) parts.add("nullable = " + field.get("nullableVersions"));
      if (field.has("flexibleVersions")) parts.add("flexible = " + field.get("flexibleVersions"));
      if (field.has("tag")) {
        if (!field.get("taggedVersions").equals(field.get("versions"))) {
          throw new IllegalStateException("tagged in some versions only: " + field.get("name"));
        }
        parts.add("tag = " + field.get("tag").asInt());
      }
      if (field.has("default")) parts.add("default = \"" + field.get("default").asText() + '"');
      if (field.path("ignorable").asBoolean()) parts.add("ignorable = true");
      if (nested != null) {
        parts.add("fields = {\n" + fields(message, nested, indent + "  ") + indent + "}");
      }
      rows.append(indent).append("{ ").append(String.join(", ", parts)).append(" },\n");
    }
    return rows.toString();
  }

  private static JsonNode commonStruct(JsonNode message, String name) {
    for (JsonNode struct : message.path("commonStructs")) {
      if (struct.get("name").asText().equals(name)) return struct;
    }
    return null;
  }

  private static String snakeCase(String name) {
    return name.replaceAll("(?<=[a-z0-9])([A-Z])", "_$1").toLowerCase(Locale.ROOT);
  }

  private static JsonNode definition(String name) throws IOException {
    try (InputStream in = Errors.class.getResourceAsStream("/common/message/" + name + ".json")) {
      return JSON.readTree(in);
    }
  }

  private static void write(Path file, CharSequence rows) throws IOException {
    Files.createDirectories(file.getParent());
    Files.writeString(
        file,
        "-- Written by `make protocol` from Apache Kafka %s.\n-- stylua: ignore\nreturn {\n%s}\n"
            .formatted(AppInfoParser.getVersion(), rows));
  }
}
