import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.HexFormat;
import java.util.Locale;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.utils.Utils;

/**
 * Reads lines of "class version hex" with Kafka's own codec. For each it prints a line of Lua: the
 * bytes that Kafka writes for the message, then the value of every field as Kafka read it.
 */
public final class EchoMessages {
  private static final HexFormat HEX = HexFormat.of();

  public static void main(String[] arguments) throws Exception {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    PrintWriter out = new PrintWriter(System.out);
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] words = line.split(" ", -1);
      try {
        out.println(echo(words[0], Short.parseShort(words[1]), HEX.parseHex(words[2])));
      } catch (RuntimeException failure) {
        out.println("error(" + lua(failure.toString()) + ")");
      }
    }
    out.flush();
  }

  private static String echo(String name, short version, byte[] bytes) throws Exception {
    Class<?> type = Class.forName("org.apache.kafka.common.message." + name);
    Message message = (Message) type.getConstructor().newInstance();
    message.read(new ByteBufferAccessor(ByteBuffer.wrap(bytes)), version);
    ByteBuffer written = MessageUtil.toByteBufferAccessor(message, version).buffer();
    return "return " + lua(written) + ", " + lua(message);
  }

  private static String lua(Object value) throws Exception {
    if (value == null) return "null";
    if (value instanceof Long) return value + "LL";
    if (value instanceof Number || value instanceof Boolean) return value.toString();
    if (value instanceof Uuid) return "'" + value + "'";
    if (value instanceof String text) return lua(text.getBytes(StandardCharsets.UTF_8));
    if (value instanceof ByteBuffer buffer) return lua(Utils.toArray(buffer));
    if (value instanceof byte[] bytes) {
      return "'" + HEX.withPrefix("\\x").formatHex(bytes) + "'";
    }
    if (value instanceof Collection<?> list) return list(list);
    if (value instanceof Message struct) return struct(struct);
    return lua(value.getClass().getMethod("buffer").invoke(value)); // records
  }

  private static String list(Collection<?> list) throws Exception {
    StringBuilder text = new StringBuilder("{");
    for (Object element : list) text.append(lua(element)).append(',');
    return text.append('}').toString();
  }

  private static String struct(Message struct) throws Exception {
    StringBuilder text = new StringBuilder("{");
    for (Field field : struct.getClass().getDeclaredFields()) {
      // The private ones are the class's own bookkeeping.
      if ((field.getModifiers() & (Modifier.STATIC | Modifier.PRIVATE)) != 0) continue;
      field.setAccessible(true);
      text.append("['").append(field.getName().toLowerCase(Locale.ROOT)).append("']=");
      text.append(lua(field.get(struct))).append(',');
    }
    return text.append('}').toString();
  }
}
