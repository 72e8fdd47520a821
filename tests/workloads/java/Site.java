// Serves the folder of its argument with Tomcat, compressed, on a port of loopback that it prints.
import java.io.File;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

public class Site {
    public static void main(String[] arguments) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("compression", "force");
        Context context = tomcat.addContext("", new File(arguments[0]).getAbsolutePath());
        Tomcat.addServlet(context, "files", "org.apache.catalina.servlets.DefaultServlet")
            .addInitParameter("listings", "true");
        context.addServletMappingDecoded("/", "files");
        tomcat.start();
        System.out.println(connector.getLocalPort());
        System.in.read();
        System.exit(0);
    }
}
