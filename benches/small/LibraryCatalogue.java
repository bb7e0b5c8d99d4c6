import java.io.*;
import java.util.*;
import javax.xml.parsers.*;
import javax.xml.stream.*;
import org.w3c.dom.*;
import org.xml.sax.InputSource;

/** Reads a catalogue from XML, lends some books and writes the loans back as XML. */
public class LibraryCatalogue {
    private static final String CATALOGUE = """
        <?xml version="1.0"?>
        <catalogue branch="Harbour Street">
          <book id="b1" copies="2"><title>Tides &amp; Currents</title><subject>science</subject><year>1998</year></book>
          <book id="b2" copies="1"><title>The Salt Road</title><subject>history</subject><year>2004</year></book>
          <book id="b3" copies="3"><title>Knots for Beginners</title><subject>crafts</subject><year>2011</year></book>
          <book id="b4" copies="1"><title>Lighthouses</title><subject>history</subject><year>1987</year></book>
          <book id="b5" copies="2"><title>Weather at Sea</title><subject>science</subject><year>2019</year></book>
          <book id="b6" copies="1"><title><![CDATA[Sails <and> Oars]]></title><subject>crafts</subject><year>2001</year></book>
        </catalogue>
        """;

    static final class Book {
        final String id, title, subject;
        final int year, copies;
        final List<String> readers = new ArrayList<>();
        final Deque<String> waiting = new ArrayDeque<>();

        Book(Element element) {
            id = element.getAttribute("id");
            copies = Integer.parseInt(element.getAttribute("copies"));
            title = child(element, "title");
            subject = child(element, "subject");
            year = Integer.parseInt(child(element, "year"));
        }

        String lend(String reader) {
            if (readers.contains(reader)) return reader + " already has " + title;
            if (readers.size() == copies) {
                waiting.add(reader);
                return reader + " is number " + waiting.size() + " in line for " + title;
            }
            readers.add(reader);
            return reader + " borrows " + title;
        }

        String takeBack(String reader) {
            if (!readers.remove(reader)) return reader + " does not have " + title;
            String next = waiting.poll();
            return reader + " returns " + title + (next == null ? "" : "; " + lend(next));
        }
    }

    static String child(Element parent, String name) {
        return parent.getElementsByTagName(name).item(0).getTextContent().strip();
    }

    static Map<String, Book> read() throws Exception {
        DocumentBuilder builder = DocumentBuilderFactory.newInstance().newDocumentBuilder();
        Document document = builder.parse(new InputSource(new StringReader(CATALOGUE)));
        System.out.println("Branch: " + document.getDocumentElement().getAttribute("branch"));
        Map<String, Book> books = new LinkedHashMap<>();
        NodeList nodes = document.getElementsByTagName("book");
        for (int i = 0; i < nodes.getLength(); i++) {
            Book book = new Book((Element) nodes.item(i));
            books.put(book.id, book);
        }
        return books;
    }

    static String write(Collection<Book> books) throws XMLStreamException {
        StringWriter text = new StringWriter();
        XMLStreamWriter writer = XMLOutputFactory.newInstance().createXMLStreamWriter(text);
        writer.writeStartDocument();
        writer.writeStartElement("loans");
        for (Book book : books) {
            for (String reader : book.readers) {
                writer.writeCharacters("\n  ");
                writer.writeStartElement("loan");
                writer.writeAttribute("reader", reader);
                writer.writeCharacters(book.title);
                writer.writeEndElement();
            }
        }
        writer.writeCharacters("\n");
        writer.writeEndDocument();
        writer.close();
        return text.toString();
    }

    public static void main(String[] args) throws Exception {
        Map<String, Book> books = read();
        Random random = new Random(7);
        for (int event = 0; event < 40; event++) {
            Book book = books.get("b" + (1 + random.nextInt(books.size())));
            String reader = "card-" + random.nextInt(5);
            System.out.println(random.nextInt(3) == 0 ? book.takeBack(reader) : book.lend(reader));
        }
        Map<String, IntSummaryStatistics> years = new TreeMap<>();
        for (Book book : books.values()) {
            years.computeIfAbsent(book.subject, subject -> new IntSummaryStatistics()).accept(book.year);
        }
        years.forEach((subject, seen) -> System.out.println(subject + ": " + seen.getMin() + " to " + seen.getMax()));
        System.out.println(write(books.values()));
    }
}
